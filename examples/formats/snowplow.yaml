# Snowplow's enriched topic, without Snowplow's own compression. A structured event is named by its action.
fields:
  type: [se_action, event_name, event]
  ts: [derived_tstamp, collector_tstamp]
  user: [user_id, domain_userid]
  # The browser's or the app's id stays the same through a login, so that visitor counts once. A server's events may have only user_id.
  visitor: [domain_userid, app_userid, user_id]
  page: [page_urlpath, page_url, unstruct_event.data.data.name] # The last is a screen's name.
  item: [se_label]
  place: [se_property]
  # A self-describing event has its own fields at unstruct_event.data.data.NAME.
  # site: [app_id]
computed:
  app_userid: 'find(contexts.data ?? [], .schema contains "/client_session/")?.data?.userId'
types:
  page_view: [page_view, screen_view]
metrics:
  visitors: {member: visitor, optional: [visitor]}
urls: {normalize: true}
ts_timezone: UTC # Its times name no zone.
dedupe: {id: event_id}
erase: {fields: [user, target, visitor]}
format:
  type: tsv
  columns: [app_id, platform, etl_tstamp, collector_tstamp, dvce_created_tstamp, event, event_id, txn_id, name_tracker, v_tracker,
    v_collector, v_etl, user_id, user_ipaddress, user_fingerprint, domain_userid, domain_sessionidx, network_userid, geo_country,
    geo_region, geo_city, geo_zipcode, geo_latitude, geo_longitude, geo_region_name, ip_isp, ip_organization, ip_domain, ip_netspeed,
    page_url, page_title, page_referrer, page_urlscheme, page_urlhost, page_urlport, page_urlpath, page_urlquery, page_urlfragment,
    refr_urlscheme, refr_urlhost, refr_urlport, refr_urlpath, refr_urlquery, refr_urlfragment, refr_medium, refr_source, refr_term,
    mkt_medium, mkt_source, mkt_term, mkt_content, mkt_campaign, contexts, se_category, se_action, se_label, se_property, se_value,
    unstruct_event, tr_orderid, tr_affiliation, tr_total, tr_tax, tr_shipping, tr_city, tr_state, tr_country, ti_orderid, ti_sku, ti_name,
    ti_category, ti_price, ti_quantity, pp_xoffset_min, pp_xoffset_max, pp_yoffset_min, pp_yoffset_max, useragent, br_name, br_family,
    br_version, br_type, br_renderengine, br_lang, br_features_pdf, br_features_flash, br_features_java, br_features_director,
    br_features_quicktime, br_features_realplayer, br_features_windowsmedia, br_features_gears, br_features_silverlight, br_cookies,
    br_colordepth, br_viewwidth, br_viewheight, os_name, os_family, os_manufacturer, os_timezone, dvce_type, dvce_ismobile,
    dvce_screenwidth, dvce_screenheight, doc_charset, doc_width, doc_height, tr_currency, tr_total_base, tr_tax_base, tr_shipping_base,
    ti_currency, ti_price_base, base_currency, geo_timezone, mkt_clickid, mkt_network, etl_tags, dvce_sent_tstamp, refr_domain_userid,
    refr_dvce_tstamp, derived_contexts, domain_sessionid, derived_tstamp, event_vendor, event_name, event_format, event_version,
    event_fingerprint, true_tstamp]
