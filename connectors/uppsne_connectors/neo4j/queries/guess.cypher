MATCH <model>, (u:<label> {<key>: $key})
WHERE <usable_u><and_counts>
WITH model, u AS me
<search me.<vector>, 100>
WITH me, u, score WHERE u <> me AND u[$attribute] IS NOT NULL<and_offered>
WITH u ORDER BY score DESC LIMIT 20
UNWIND u[$attribute] AS value
RETURN value, count(*) AS votes
ORDER BY votes DESC LIMIT 3
