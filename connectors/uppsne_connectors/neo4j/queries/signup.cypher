MATCH (model:UppsneOutput {id: <output>}) WHERE model.signup = model.lineage
MATCH (u:<label> {<key>: $key}) WHERE <counts>
WITH u, model, [
    <attributes>
] AS attributes
CALL (model, attributes) {
  // One row for each value, spelt as training spelt it.
  UNWIND attributes AS attribute
  WITH attribute, model.lineage + '\n' + attribute.name + '\n' AS prefix
  OPTIONAL MATCH (component:UppsneRow {id: prefix + 'vector\n0'})
  WITH * WHERE component IS NULL OR NOT attribute.value IS :: LIST<FLOAT> OR size(attribute.value) < 2
  UNWIND attribute.value AS raw
  CALL (attribute, prefix, raw) {
    WITH * WHERE NOT (raw IS :: POINT OR (attribute.words AND raw IS :: STRING))
    WITH prefix, attribute.code OR attribute.value IS :: LIST<ANY> AS code, raw,
      CASE WHEN raw IS :: STRING THEN reduce(
        text = '',
        word IN split(
          reduce(
            clean = toLower(normalize(raw, NFKC)),
            swap IN <swaps> | replace(clean, swap[0], swap[1])
          ), ' '
        ) | CASE WHEN word = '' THEN text WHEN text = '' THEN word ELSE text + ' ' + word END
      ) END AS text
    WHERE raw IS NOT NULL AND size(coalesce(text, '')) <= <longest>
    WITH prefix, code, raw, text,
      CASE
        WHEN raw IS :: INTEGER | FLOAT THEN raw
        WHEN raw IS :: LOCAL TIME | ZONED TIME THEN 3600 * raw.hour + 60 * raw.minute + raw.second
        WHEN raw IS :: DURATION THEN <month>.0 * raw.months + 86400.0 * raw.days + raw.seconds
        WHEN code AND text =~ '-?[0-9]{15,}' THEN null
        WHEN text =~ <number> THEN toFloat(text)
      END AS number,
      CASE
        WHEN raw IS :: DATE | LOCAL DATETIME | ZONED DATETIME THEN date(raw)
        WHEN text =~ <date>
          THEN date(left(text, 8) + '01') + duration({days: toInteger(substring(text, 8, 2)) - 1})
      END AS day
    WHERE (number IS NULL OR abs(toFloat(number)) <= 1.7976931348623157e308) AND (day IS NULL OR 1 <= day.year <= 9999)
    WITH prefix,
      CASE WHEN code OR coalesce(number, day) IS NULL THEN 'category' WHEN day IS NULL THEN 'number' ELSE 'date' END AS kind,
      CASE
        WHEN day IS NOT NULL THEN toString(day)
        WHEN number = floor(number) AND abs(toFloat(number)) < 2.0 ^ 53 THEN toString(toInteger(number))
        ELSE coalesce(toString(number), text, toStringOrNull(raw))
      END AS spelling,
      coalesce(number + 0.0, duration.inDays(date('1970-01-01'), day).days) AS amount
    // A number's row is that of its bin.
    OPTIONAL MATCH (bins:UppsneRow {id: prefix + kind + '\n0'})
    RETURN kind + '\n' + CASE kind
      WHEN 'category' THEN spelling ELSE toString(size([edge IN bins.edges WHERE edge <= amount])) END AS token
    UNION ALL
    WITH * WHERE attribute.words AND raw IS :: STRING NOT NULL
    WITH left(toLower(normalize(toStringOrNull(raw), NFKC)), <text_limit>) AS text
    WITH [i IN range(0, size(text) - 1) | substring(text, i, 1)] AS characters
    WITH [pattern IN [<letter>, <sign>] |
      split(reduce(kept = '', c IN characters | kept + CASE WHEN c =~ pattern THEN c ELSE ' ' END), ' ')] AS runs
    UNWIND reduce(
      words = [word IN runs[0] WHERE 2 <= size(word) <= <longest_word>], signs IN [signs IN runs[1] WHERE signs <> ''] |
      words + CASE size(signs) WHEN 1 THEN [signs] ELSE [i IN range(0, size(signs) - 2) | substring(signs, i, 2)] END
    ) AS word
    RETURN 'word\n' + word AS token
    UNION ALL
    WITH CASE WHEN raw IS :: POINT THEN raw END AS place WHERE abs(place.x) < <farthest> AND abs(place.y) < <farthest>
    UNWIND <levels> AS level
    RETURN reduce(square = 'place\n' + left(place.crs, 3) + ' ' + toString(level), axis IN [place.x, place.y] |
      square + ' ' + toString(toInteger(floor(axis / 4.0 ^ level + <shift>)))) AS token
  }
  MATCH (row:UppsneRow {id: prefix + token})
  WITH DISTINCT row
  RETURN collect(row.phases) AS rows
}
CALL (model, attributes) {
  // A list of floats has a row for each member, whose edges are its centre, its scale and the list's length.
  UNWIND attributes AS attribute
  WITH attribute.name AS name, CASE WHEN attribute.value IS :: LIST<FLOAT NOT NULL> THEN attribute.value END AS list
  WHERE all(member IN list WHERE abs(member) <= 1.7976931348623157e308)
  UNWIND range(0, size(list) - 1) AS i
  MATCH (row:UppsneRow {id: model.lineage + '\n' + name + '\nvector\n' + toString(i)}) WHERE row.edges[2] = size(list)
  WITH row, (list[i] - row.edges[0]) / row.edges[1] AS x
  WITH row, CASE WHEN abs(x) > <component> THEN <component> * sign(x) ELSE x END AS x
  RETURN collect([phase IN row.phases | x * phase]) AS components
}
WITH u, model, [k IN range(0, size(model.phases) - 1) |
  reduce(total = model.phases[k], row IN components | total + row[k]) + CASE size(rows)
  WHEN 0 THEN 0.0 ELSE reduce(total = 0.0, row IN rows | total + row[k]) / sqrt(size(rows)) END] AS phases
WITH u, model, [k IN range(0, 2 * size(phases) - 1) |
  model.amplitudes[k / 2] * CASE k % 2 WHEN 0 THEN cos(phases[k / 2]) ELSE sin(phases[k / 2]) END] AS fresh
// A trained vector is never replaced.
CALL (u, model, fresh) {
  WITH * WHERE u.<vector> IS NULL OR u.<stamp> = model.lineage + '/signup'
  SET u.<stamp> = model.lineage + '/signup'
  WITH u, fresh
  CALL db.create.setNodeVectorProperty(u, <vector_name>, fresh)
}
WITH u AS me, <usable_u> AS usable
RETURN me.<vector> AS vector, COLLECT {
  WITH me WHERE usable
  <search me.<vector>, 100>
  WITH me, u, score WHERE u <> me<and_offered>
  RETURN u.<key> ORDER BY score DESC LIMIT 10
} AS neighbours
