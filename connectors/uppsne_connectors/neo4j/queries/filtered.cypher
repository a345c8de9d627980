MATCH <model>, (me:<label> {<key>: $key})
WHERE <usable_me>
MATCH (node:<label>) WHERE node[$attribute] = $value AND node <> me
WITH me, model, node WHERE <usable_copy>
RETURN node.<key> AS key, 2 * vector.similarity.cosine(me.<vector>, node.<indexed>) - 1 AS cosine
ORDER BY cosine DESC LIMIT 10
