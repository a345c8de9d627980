MATCH <model>, (me:<label> {<key>: $key})
WHERE <usable_me>
WITH me, 100 + COUNT { (me)-[:<friends>]<onwards>() } AS wanted
CALL db.index.vector.queryNodes(<index>, wanted, me.<vector>) YIELD node, score
WHERE node <> me AND NOT EXISTS { (me)-[:<friends>]<onwards>(node) }
WITH me, node, score ORDER BY score DESC LIMIT 30
WITH node, score, COUNT {
  MATCH (node)-[:<friends>]-(both:<label>)-[:<friends>]-(me) RETURN DISTINCT both
} AS mutual
RETURN node.<key> AS key, mutual, 2 * score - 1 AS cosine
ORDER BY mutual DESC, cosine DESC LIMIT 10
