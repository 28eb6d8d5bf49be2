package parquetfile

import (
	"math"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/headcount/headcount/internal/format"
)

const secondsPerDay = 24 * 60 * 60

// timestamps gives those that are not instants with no zone, so that ts_timezone applies to them.
func timestamps(unit time.Duration, instants bool) speller {
	return func(dst []byte, v parquet.Value) []byte {
		dst = format.AppendTime(append(dst, '"'), micros(v.Int64(), unit))
		if !instants {
			dst = dst[:len(dst)-len("Z")]
		}
		return append(dst, '"')
	}
}

// micros gives the last time of all for one that overflows, as databases write "infinity" so. Wrapped around, it could be any day.
func micros(count int64, unit time.Duration) int64 {
	if unit == time.Nanosecond {
		return time.Unix(0, count).UnixMicro()
	}
	factor := int64(unit / time.Microsecond)
	return min(max(count, math.MinInt64/factor), math.MaxInt64/factor) * factor
}

// appendInt96 reads nanoseconds and a Julian day, which Spark and Hive write in UTC.
func appendInt96(dst []byte, v parquet.Value) []byte {
	const julianDayOf1970 = 2440588
	words := v.Int96()
	nanos, days := int64(words[1])<<32|int64(words[0]), int64(words[2])-julianDayOf1970
	moment := micros(days*secondsPerDay, time.Second) + micros(nanos, time.Nanosecond)
	return append(format.AppendTime(append(dst, '"'), moment), '"')
}

func appendDate(dst []byte, v parquet.Value) []byte {
	return appendClock(dst, time.Unix(int64(v.Int32())*secondsPerDay, 0), time.DateOnly)
}

func timesOfDay(unit time.Duration) speller {
	return func(dst []byte, v parquet.Value) []byte {
		return appendClock(dst, time.Unix(0, v.Int64()*int64(unit)), "15:04:05.999999999")
	}
}

func appendClock(dst []byte, t time.Time, layout string) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), layout), '"')
}
