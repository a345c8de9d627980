MATCH <model>, (me:<label> {<key>: $key})
WHERE <usable_me>
CALL db.index.vector.queryNodes(<index>, 100, me.<vector>) YIELD node, score
WHERE node <> me AND node[$attribute] IS NOT NULL
WITH node ORDER BY score DESC LIMIT 20
UNWIND node[$attribute] AS value
RETURN value, count(*) AS votes
ORDER BY votes DESC LIMIT 3
