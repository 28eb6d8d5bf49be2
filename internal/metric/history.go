package metric

// OwnTimesHeader marks a record whose events may be much older than it is, so that ts_tolerance lets them keep their times.
// Its content is not read. To backdate the record instead would have Kafka delete it soon.
const OwnTimesHeader = "headcount-own-times"
