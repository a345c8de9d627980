MATCH <model>, (seed:<label>)
WHERE seed.<key> IN $seeds AND <usable_seed>
CALL db.index.vector.queryNodes(<index>, $size + size($seeds), seed.<vector>) YIELD node, score
WHERE NOT node.<key> IN $seeds
RETURN node.<key> AS key, count(*) AS seeds, 2 * max(score) - 1 AS cosine
ORDER BY seeds DESC, cosine DESC LIMIT $size
