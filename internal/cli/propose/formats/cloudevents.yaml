# CloudEvents. In binary mode the attributes are headers and the value is the data; in structured mode all is in the value.
fields:
  type: [header:ce_type, type]
  ts: [header:ce_time, time]
  user: [data.user, user]
  page: [data.page, page]
  item: [header:ce_subject, subject]
  count: [data.count, count]
  place: [data.place, place]
  site: [data.site, site]
  target: [header:ce_subject, subject]
  text: [data.text, text]
  id: [header:ce_id, id] # a comment is known by its event's id
types:
  page_view: [com.example.page.viewed]
  like: [com.example.item.liked]
  check_in: [com.example.user.checked-in]
