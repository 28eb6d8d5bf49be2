-- Unique visitors a day: headcount's estimate and Redis's, against an exact count
SELECT e.day AS day, pv AS "page views", exact, approx AS estimate, printf('%+.2f%%', e.error * 100) AS error,
    if(within_bound, 'yes', 'no') AS "within 0.81%", uniques AS "Redis's", printf('%+.2f%%', (uniques / exact - 1) * 100) AS "its error"
FROM (SELECT * FROM uv_error WHERE page = '') AS e
JOIN (SELECT day, pv FROM uv_daily WHERE page = '') AS d ON d.day = e.day
JOIN (SELECT day, uniques FROM metric_uniques(metric = 'visitors_by_redis') WHERE key = '') AS r ON r.day = e.day
ORDER BY day;
-- Error against count: the root mean square over all pages and days of each size
SELECT roundDown(exact, [300, 1000, 3000, 10000]) AS "visitors, from", count() AS counts,
    printf('%.2f%% %s', sqrt(avg(error * error)) * 100 AS ours, bar(ours, 0, 1, 25)) AS headcount,
    printf('%.2f%% %s', sqrt(avg(pow(uniques / exact - 1, 2))) * 100 AS theirs, bar(theirs, 0, 1, 25)) AS Redis
FROM uv_error AS e JOIN metric_uniques(metric = 'visitors_by_redis') AS r ON r.day = e.day AND r.key = e.page
WHERE exact >= 300 GROUP BY 1 ORDER BY 1;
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
