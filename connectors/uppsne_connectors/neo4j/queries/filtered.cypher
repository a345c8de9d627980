MATCH <model>, (u:<label> {<key>: $key})
WHERE <usable_u><and_counts>
WITH model, u AS me
MATCH (u:<label>) WHERE ($value IN [] + u[$attribute] OR u[$attribute] = $value) AND u <> me<and_offered>
WITH model, me, u WHERE <usable_copy>
RETURN u.<key> AS key, 2 * vector.similarity.cosine(me.<vector>, u.<indexed>) - 1 AS cosine
ORDER BY cosine DESC LIMIT <top>
