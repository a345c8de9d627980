MATCH <model>, (u:<label>)
WHERE u.<key> IN $seeds AND <usable_u><and_counts>
WITH u AS me
<search me.<vector>, 2 * $size + size($seeds)>
WITH me, u, score WHERE NOT u.<key> IN $seeds<and_offered>
RETURN u.<key> AS key, count(*) AS seeds, 2 * max(score) - 1 AS cosine
ORDER BY seeds DESC, cosine DESC LIMIT $size
