MATCH (me:<label> {<key>: $key}) WHERE me.<vector> IS NOT NULL
MATCH (node:<searchable>) WHERE node[$attribute] = $value AND node <> me
RETURN node.<key> AS key, 2 * vector.similarity.cosine(me.<vector>, node.<vector>) - 1 AS cosine
ORDER BY cosine DESC LIMIT 10
