# Snowplow's enriched events as JSON. A structured event is named by its action.
fields:
  type: [se_action, event_name, event]
  ts: [derived_tstamp, collector_tstamp]
  user: [user_id, domain_userid]
  page: [page_urlpath, page_url]
  item: [se_label]
  place: [se_property]
  # site: [app_id]
urls: {normalize: true}
