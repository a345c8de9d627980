MATCH <model>, (u:<label> {<key>: $key})
WHERE <usable_u><and_counts>
WITH model, u AS me
<search me.<vector>, <fetched>>
WITH me, u, score WHERE u <> me<and_offered>
RETURN u.<key> AS key, 2 * score - 1 AS cosine
ORDER BY cosine DESC LIMIT <top>
