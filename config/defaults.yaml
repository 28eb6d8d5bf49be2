kafka:
  brokers: [127.0.0.1:9092]
  topics: [events]
  group: headcount
  session_timeout: 30s
  cluster: ""
  tls: {enabled: false, ca_file: "", cert_file: "", key_file: "", server_name: ""}
  sasl: {mechanism: "", username: "", password: "", password_file: ""}
  oauth:
    token_url: ""
    client_id: ""
    client_secret: ""
    client_secret_file: ""
    scopes: []
    audience: ""
    extensions: []
    tls: {enabled: false, ca_file: "", cert_file: "", key_file: "", server_name: ""}
  aws_region: ""
  rack: ""
  client_id: headcount
clickhouse:
  dsn: clickhouse://127.0.0.1:9000/headcount
  password: ""
  password_file: ""
  migrate: true
  timeout: 2m
  delete_delay: 30s
  cluster: ""
  replicated: false
  tls: {enabled: false, ca_file: "", cert_file: "", key_file: "", server_name: ""}
redis: {url: "redis://127.0.0.1:6379", password: "", password_file: ""}
schema_registry:
  url: ""
  context: ""
  username: ""
  password: ""
  password_file: ""
  tls: {enabled: false, ca_file: "", cert_file: "", key_file: "", server_name: ""}
format: {type: json, schema_file: "", message: "", columns: []}
events_at: ""
missing: []
dedupe: {id: [], window: 24h, max_ids: 0}
timezone: UTC
site_timezones: []
day_starts: ""
ts_timezone: ""
date_order: ""
ts_unit: ""
ts_tolerance: ""
urls: {normalize: false, fields: [page], keep_host: false, keep_query: [], keep_fragment: false, keep_slash: false}
flush: {interval: 5s}
memory: {limit: 1GiB}
startup: {timeout: 10s}
limits: {window_keys: 5000000, window_cells: 1000000, combinations: 100000}
hll: {precision: 14, estimator: ""}
audit: {sample: 0.0625, pages: [], ids: plain}
id_secret: ""
id_secret_file: ""
erase: {fields: [user, target], spare: []}
rollup: {schedule: "@hourly", top: 100}
retention: {days: 0}
dead_letters: {days: 0}
calendar: {workdays: [mon-fri], holidays: []}
http: {addr: 127.0.0.1:8080, dashboard: true, hosts: [], token: "", token_file: "", public: false}
log: {level: info, format: text}
fields:
  type: [type]
  ts: [ts]
  site: [site]
  user: [user]
  page: [page]
  item: [item]
  count: [count]
  place: [place]
  target: [target]
  id: [id]
  text: [text]
types:
  page_view: [page_view]
  like: [like]
  unlike: [unlike]
  check_in: [check_in]
  follow: [follow]
  unfollow: [unfollow]
  online: [online]
  offline: [offline]
  comment: [comment]
metrics:
  views: {enabled: true, kind: zset, types: [page_view], key: page, optional: [user]}
  visitors: {enabled: true, kind: hll, types: [page_view], key: page, member: user, optional: [user]}
  likes: {enabled: true, kind: zset, types: [like], remove_types: [unlike], key: item, amount: count, optional: [count, user]}
  attendance: {enabled: true, kind: bitmap, types: [check_in], key: place, member: user, optional: [place]}
  followers: {enabled: true, kind: set, types: [follow], remove_types: [unfollow], key: target, member: user}
  online: {enabled: true, kind: set, types: [online], remove_types: [offline], member: user}
  comments: {enabled: true, kind: list, types: [comment], key: item, member: id, author: user, text: text, optional: [user, text]}
