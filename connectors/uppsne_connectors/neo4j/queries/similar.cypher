MATCH <model>, (me:<label> {<key>: $key})
WHERE <usable_me>
CALL db.index.vector.queryNodes(<index>, 100, me.<vector>) YIELD node, score
WHERE node <> me
RETURN node.<key> AS key, 2 * score - 1 AS cosine
ORDER BY cosine DESC LIMIT 10
