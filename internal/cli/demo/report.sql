-- Unique visitors a day: the HyperLogLog against an exact count
SELECT day, pv AS "page views", exact, approx AS approximate, printf('%+.2f%%', error * 100) AS error,
    if(within_bound, 'yes', 'no') AS "within 0.81%"
FROM (SELECT * FROM uv_error WHERE page = '') AS e JOIN (SELECT day, pv FROM uv_daily WHERE page = '') AS d USING day
ORDER BY day;
-- Attendance
SELECT day, sumIf(users, place = '') AS "checked in", sumIf(users, place = 'berlin') AS berlin,
    sumIf(users, place = 'lisbon') AS lisbon, sumIf(users, place = 'remote') AS remote
FROM attendance_daily GROUP BY day ORDER BY day;
-- Top pages and most liked items of the week
SELECT rank, p.key AS page, p.score AS views, l.key AS item, l.score AS likes
FROM top_n(metric = 'views', site = '', from = '1970-01-01', to = '2149-06-06', n = 5) AS p
JOIN top_n(metric = 'likes', site = '', from = '1970-01-01', to = '2149-06-06', n = 5) AS l USING rank
ORDER BY rank;
-- Dead letters: kept with their bytes, and never in the way
SELECT partition, offset, reason, payload FROM dead_letters;
