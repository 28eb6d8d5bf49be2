{{/* After a change to any view, or to a formula that one uses, raise viewsVersion. */}}
CREATE OR REPLACE VIEW {{name "metrics"}} AS
SELECT metric, JSONExtractString(definition, 'kind') AS kind, definition, metric_id
FROM (SELECT name AS metric, body AS definition, id AS metric_id FROM ({{template "current"}}) WHERE kind = 'metric' AND body != '');
