package propose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

// enough is how many values it takes to say anything of how often they repeat.
const enough = 20

var (
	fullURL = regexp.MustCompile(`(?i)^https?://`)

	areIDs       = mostly(cell.isID)
	areText      = mostly(func(c cell) bool { return c.kind == format.String })
	arePaths     = mostly(func(c cell) bool { return strings.HasPrefix(c.text, "/") })
	areAddresses = mostly(func(c cell) bool { return strings.HasPrefix(c.text, "/") || fullURL.MatchString(c.text) })
	// A client_id that many events all share is an application's, not a browser's.
	areVariedIDs = both(areIDs, func(cells []cell) bool { return len(cells) < enough || len(distinct(cells)) > 2 })
)

// recur reports whether there are many values, each of which comes a few times, as users do.
func recur(cells []cell) bool {
	n := len(distinct(cells))
	return n >= enough && 10*n < 9*len(cells) && !areAddresses(cells)
}

const anID = "(id|uuid|guid|key|ref|no|number|hash|token)"

var (
	anonymousLabel = endsIn("(visitor|anonymous|anon|guest|pseudo)( user)?( " + anID + ")?|id visitor|vid|duid|domain user id")
	deviceLabel    = endsIn("(client|device|browser|cookie|install|installation) (id|uuid|guid)|cid|fingerprint")
)

var userRole = role{
	field: "user", what: "the user",
	not: mentions("before|target|author|owner|seller|recipient|to|followed|followee|parent|referrer|agent|previous"),
	signs: []sign{
		{label: is("(event )?(user|usr|u|who)( " + anID + ")?|uid"), fits: areIDs},
		{label: endsIn("(end user|user|usr|distinct) (id|uuid|guid)|uid|id user"), fits: areIDs},
		{label: endsIn("(member|customer|cust|person|actor|viewer|reader|profile|subscriber|player|shopper|follower)( " + anID + ")?"),
			fits: areIDs},
		{label: endsIn("(user|who)( name| login| handle)?|login"), fits: areIDs},
		{label: anonymousLabel, fits: areIDs, spare: true},
		{label: deviceLabel, fits: areVariedIDs},
		{label: endsIn("(employee|emp|staff|student|attendee|badge) " + anID), fits: areVariedIDs}, // who may only serve a customer
		{label: endsIn("(account|acct)( " + anID + ")?"), fits: areVariedIDs},                      // last, as several people may share one
		{label: endsIn("session( id)?|sid|e mail|ip( address)?|remote addr|cookie|kafka key"), fits: areVariedIDs, weak: true},
		{label: endsIn(anID), fits: areVariedIDs, weak: true},
		{fits: both(areIDs, recur), weak: true},
	},
}

var pageRole = role{
	field: "page", what: "the page",
	not: mentions("before|(http )?referr?er|refr?|prev|previous|from|next|initial|landing|entry|origin|target|link|redirect|callback|" +
		"image|img|avatar|photo|thumbnail|icon|logo|file|schema|data schema|(ce )?source$"),
	signs: []sign{
		{label: is("page|page path( name)?"), fits: areAddresses},
		{label: endsIn("(page |url )?path( name)?"), fits: areAddresses},
		{label: endsIn("(page|current) (url|uri|location)|page"), fits: areAddresses},
		{label: endsIn("url|uri|href|location"), fits: areAddresses},
		{fits: arePaths}, // which a referrer is not
		{fits: areAddresses},
		{label: is("(event )?(page|screen)( name| slug)?|(page )?(path|url)|route|slug"), fits: areText},
		{label: endsIn("(page|screen) id"), fits: areIDs},
		{label: mentions("page|screen|title|request|url|path"), fits: areIDs, weak: true},
	},
}

// screenRole is the page of an app's view.
var screenRole = role{
	field: "page", not: pageRole.not,
	signs: slices.Concat(
		[]sign{{label: endsIn("screen( name)?"), fits: areText}},
		pageRole.signs,
		[]sign{{label: is("name|title"), fits: areNoScreenTypes}, {label: endsIn("screen class"), fits: areText}},
	),
}

// areNoScreenTypes keeps a field such as name from being taken for the screen's, where it is the event's.
var areNoScreenTypes = mostly(func(c cell) bool { return c.kind == format.String && !meaningOf(c.text).screen })

var itemRole = role{
	field: "item", what: "the item",
	signs: []sign{
		{label: endsIn("item( " + anID + ")?"), fits: areIDs},
		{label: endsIn("(product|post|article|content|video|photo|story|object|entity|target) " + anID + "|sku"), fits: areIDs},
		{label: is("product|post|article|video|(ce )?subject"), fits: areIDs},
		{label: endsIn(anID + "|url|path|page"), fits: areIDs, weak: true},
	},
}

var placeRole = role{
	field: "place", what: "the place",
	signs: []sign{{label: endsIn("(place|venue|office|store|gym|location)( id| name)?"), fits: areIDs}},
}

var targetRole = role{
	field: "target", what: "who is followed",
	signs: []sign{
		{label: endsIn("(target|followed|followee|following)( user)?( " + anID + ")?"), fits: areIDs},
		{label: endsIn(anID), fits: areIDs, weak: true},
	},
}

var commentRole = role{
	field: "id", what: "the comment's id",
	signs: []sign{{label: endsIn("comment " + anID), fits: areIDs}, {label: is("(event |ce )?id"), fits: areIDs}},
}

var textRole = role{
	field: "text", what: "the comment's text",
	signs: []sign{{label: is("(comment )?(text|body|content|message)|comment"), fits: areText}},
}
