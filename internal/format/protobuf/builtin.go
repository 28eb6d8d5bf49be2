package protobuf

import (
	"fmt"
	"slices"

	"github.com/bufbuild/protocompile"
	"google.golang.org/genproto/googleapis/type/calendarperiod"
	"google.golang.org/genproto/googleapis/type/color"
	googledate "google.golang.org/genproto/googleapis/type/date"
	"google.golang.org/genproto/googleapis/type/datetime"
	"google.golang.org/genproto/googleapis/type/dayofweek"
	googledecimal "google.golang.org/genproto/googleapis/type/decimal"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/genproto/googleapis/type/fraction"
	"google.golang.org/genproto/googleapis/type/interval"
	"google.golang.org/genproto/googleapis/type/latlng"
	"google.golang.org/genproto/googleapis/type/money"
	"google.golang.org/genproto/googleapis/type/month"
	"google.golang.org/genproto/googleapis/type/phone_number"
	"google.golang.org/genproto/googleapis/type/postaladdress"
	"google.golang.org/genproto/googleapis/type/quaternion"
	"google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
)

// Confluent's serializers register no reference for the files here, as its registry knows them.

var googleTypes = []protoreflect.FileDescriptor{
	calendarperiod.File_google_type_calendar_period_proto, color.File_google_type_color_proto, googledate.File_google_type_date_proto,
	datetime.File_google_type_datetime_proto, dayofweek.File_google_type_dayofweek_proto, googledecimal.File_google_type_decimal_proto,
	expr.File_google_type_expr_proto, fraction.File_google_type_fraction_proto, interval.File_google_type_interval_proto,
	latlng.File_google_type_latlng_proto, money.File_google_type_money_proto, month.File_google_type_month_proto,
	phone_number.File_google_type_phone_number_proto, postaladdress.File_google_type_postal_address_proto,
	quaternion.File_google_type_quaternion_proto, timeofday.File_google_type_timeofday_proto,
}

const (
	metaFile = "confluent/meta.proto"
	// metaSource lacks the end of its last message, which differs by edition.
	metaSource = `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3;`
)

var confluentTypes = map[string]string{
	metaFile: metaSource + `repeated Rule rules = 4; }
		message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/type/variant.proto": `syntax = "proto3"; package confluent.type;
		message Variant { bytes metadata = 1; bytes value = 2; }`,
}

var formerFiles = []string{metaFile, "confluent/type/decimal.proto", "google/type/date.proto", "google/type/timeofday.proto"}

// IsBuiltIn reports whether the latest edition needs no reference for an import.
func IsBuiltIn(name string) bool {
	_, err := find(name, nil, format.Latest)
	return err == nil
}

func findBuiltIn(name string, edition format.Edition) (protocompile.SearchResult, error) {
	source := confluentTypes[name]
	google := slices.IndexFunc(googleTypes, func(file protoreflect.FileDescriptor) bool { return file.Path() == name })
	switch {
	case source == "" && google < 0, edition == format.Former && !slices.Contains(formerFiles, name):
		return protocompile.SearchResult{}, fmt.Errorf("the imported file %q is missing", name)
	case google >= 0:
		return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(googleTypes[google])}, nil
	case edition == format.Former && name == metaFile:
		source = metaSource + "}"
	}
	file, err := parse(name, source)
	return file.SearchResult, err
}
