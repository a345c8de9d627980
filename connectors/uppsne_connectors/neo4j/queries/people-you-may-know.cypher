MATCH <model>, (u:<label> {<key>: $key})
WHERE model.weights IS NOT NULL<and_counts>
WITH model, u AS me, CASE WHEN <usable_u> THEN u.<vector> END AS mine
// My friends, those with the fewest links first.
CALL (model, me) {
  <links me>
  WITH r, u LIMIT <most_friends>
  WITH u AS friend, count(*) AS ties, max(<is_out>) AS out, max(<is_in>) AS back
  WITH *, <degree friend> / model.repeats AS links ORDER BY links
  RETURN collect({user: friend, out: out, back: back, links: links}) AS friends,
    sum(out * back) / (sum(back) + 1.0) AS returned, sum(ties) < <most_friends> AS complete
}
CALL (me, mine) {
  WITH * WHERE mine IS NOT NULL
  <search mine, <nearest>>
  WITH u, score WHERE u <> me<and_counts>
  WITH u ORDER BY score DESC
  RETURN collect(u) AS nearest
}
WITH *, size([i IN range(0, size(friends) - 1) WHERE friends[i].links * (i + <path_slack>) <= <paths>]) AS walked
CALL (model, me, mine, friends, returned, complete, walked, nearest) {
  // The candidates: friends of friends, whom the nearest users chose, those users, the popular, and my followers.
  CALL (model, friends, walked, nearest) {
    UNWIND [entry IN friends[..walked] | entry.user] AS friend
    WITH COLLECT { <links friend> RETURN DISTINCT u } AS circle
    UNWIND circle AS u
    RETURN u, count(*) AS mutual, sum(1.0 / size(circle)) AS allocation, 0 AS onward, 0 AS guided, 0 AS back, 0 AS sure
<directed>    UNION ALL
<directed>    UNWIND [entry IN friends[..walked] WHERE entry.out = 1 | entry.user] AS friend
<directed>    UNWIND COLLECT { <onward friend> RETURN DISTINCT u } AS u
<directed>    RETURN u, 0 AS mutual, 0 AS allocation, count(*) AS onward, 0 AS guided, 0 AS back, 0 AS sure
    UNION ALL
    UNWIND nearest AS guide
    WITH guide, <degree guide> / model.repeats AS links WHERE 0 < links <= <guide_links>
    WITH guide, links LIMIT <guides>
    UNWIND COLLECT { <onward guide> RETURN DISTINCT u } AS u
    RETURN u, 0 AS mutual, 0 AS allocation, 0 AS onward, sum(1 / sqrt(links)) AS guided, 0 AS back, 0 AS sure
    UNION ALL
    UNWIND nearest + COLLECT { UNWIND model.popular AS star MATCH (u:<label>) WHERE u.<key> = star<and_counts> RETURN u } AS u
    RETURN DISTINCT u, 0 AS mutual, 0 AS allocation, 0 AS onward, 0 AS guided, 0 AS back, 1 AS sure
    UNION ALL
    UNWIND friends AS f
    RETURN f.user AS u, 0 AS mutual, 0 AS allocation, 0 AS onward, 0 AS guided, f.back AS back, -2 * f.out AS sure
  }
  WITH u, sum(mutual) AS mutual, sum(allocation) AS allocation, sum(onward) AS onward, sum(guided) AS guided,
    sum(back) AS back, sum(sure) AS sure
  WHERE sure >= 0 AND u <> me
  WITH * ORDER BY 1000 * sure + allocation + <back_promise> * back + <guided_promise> * guided DESC LIMIT <candidates>
  WITH *, u AS other, CASE WHEN mine IS NOT NULL AND <usable_u> THEN 2 * vector.similarity.cosine(mine, u.<vector>) - 1 END AS cosine
  WHERE (complete OR NOT EXISTS { <onward me> })<and_allowed>
  WITH other, mutual, allocation, onward, guided, back, cosine
  WITH *, coalesce(cosine, 0) AS c, <followers other> / model.repeats AS followers, <follows other> / model.repeats AS follows
  WITH *, log(1 + followers) AS fame, 1 - sign(followers + follows) AS alone
  RETURN collect({user: other, mutual: mutual, cosine: cosine, followers: followers, back: back, features: [
    c, c * c, c * alone,
    log(1 + mutual), sign(mutual), sqrt(allocation), sqrt(allocation) * c, log(1 + mutual) * fame, log(1 + onward),
    sqrt(guided), sqrt(guided) * fame,
    fame, fame * fame, fame * c, log(1 + follows), alone,
    back, back * returned, back * c, back * fame
  ]}) AS candidates
}
WITH candidates, [entry IN friends[walked..] | entry.user] AS skipped,
  CASE size(friends) WHEN 0 THEN model.newcomer_weights ELSE [i IN range(0, size(model.weights) - 1) |
    model.weights[i] + model.few_friend_weights[i] / sqrt(1 + size(friends))] END AS weights
UNWIND candidates AS candidate
WITH candidate, skipped, [i IN range(0, size(weights) - 1) | weights[i] * candidate.features[i]] AS terms
WITH *, candidate.user AS other, reduce(sum = 0.0, term IN terms | sum + term) AS score
ORDER BY score DESC LIMIT <top>
WITH *, [span IN <spans> | reduce(sum = 0.0, term IN terms[span[0]..span[1]] | sum + term)] AS parts
RETURN other.<key> AS key, candidate.mutual + CASE
    WHEN size(skipped) = 0 THEN 0
    WHEN candidate.followers < <most_friends> THEN COUNT { <links other> AND u IN skipped RETURN DISTINCT u }
    ELSE COUNT { UNWIND skipped AS u <links other> RETURN DISTINCT u }
  END AS mutual,
  candidate.cosine AS cosine, score, toInteger(round(candidate.followers)) AS popularity, candidate.back = 1 AS followsYou,
  {<parts>} AS parts
ORDER BY score DESC
