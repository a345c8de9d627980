MATCH (model:UppsneOutput {id: <output>}) WHERE model.signup = model.lineage
MATCH (u:<label> {<key>: $key})
CALL (u, model) {
  // One row for each value, spelt as training spelt it.
  UNWIND [
    <attributes>
  ] AS attribute
  UNWIND attribute.value AS raw
  WITH attribute.name AS name, attribute.code OR attribute.value IS :: LIST<ANY> AS code, raw,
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
  WITH name, code, raw, text,
    CASE
      WHEN raw IS :: INTEGER | FLOAT THEN raw
      WHEN raw IS :: LOCAL TIME | ZONED TIME THEN 3600 * raw.hour + 60 * raw.minute + raw.second
      WHEN raw IS :: DURATION THEN <month> * raw.months + 86400 * raw.days + raw.seconds
      WHEN code AND text =~ '-?[0-9]{15,}' THEN null
      WHEN text =~ <number> THEN toFloat(text)
    END AS number,
    CASE
      WHEN raw IS :: DATE | LOCAL DATETIME | ZONED DATETIME THEN date(raw)
      WHEN text =~ <date>
        THEN date(left(text, 8) + '01') + duration({days: toInteger(substring(text, 8, 2)) - 1})
    END AS day
  WHERE number IS NULL OR abs(toFloat(number)) <= 1.7976931348623157e308
  WITH model.lineage + '\n' + name + '\n' AS prefix,
    CASE WHEN code OR coalesce(number, day) IS NULL THEN 'category' WHEN day IS NULL THEN 'number' ELSE 'date' END AS kind,
    CASE
      WHEN day IS NOT NULL THEN toString(day)
      WHEN number = floor(number) AND abs(toFloat(number)) < 2.0 ^ 53 THEN toString(toInteger(number))
      ELSE coalesce(toString(number), text, toStringOrNull(raw))
    END AS spelling,
    coalesce(number + 0.0, duration.inDays(date('1970-01-01'), day).days) AS amount
  // A number's row is that of its bin.
  OPTIONAL MATCH (bins:UppsneRow {id: prefix + kind + '\n0'})
  MATCH (row:UppsneRow {id: prefix + kind + '\n' + CASE kind
    WHEN 'category' THEN spelling ELSE toString(size([edge IN bins.edges WHERE edge <= amount])) END})
  WITH DISTINCT row
  RETURN collect(row.phases) AS rows
}
WITH u, model, [k IN range(0, size(model.phases) - 1) | model.phases[k] + CASE size(rows)
  WHEN 0 THEN 0.0 ELSE reduce(total = 0.0, row IN rows | total + row[k]) / sqrt(size(rows)) END] AS phases
WITH u, model, [k IN range(0, 2 * size(phases) - 1) |
  model.amplitudes[k / 2] * CASE k % 2 WHEN 0 THEN cos(phases[k / 2]) ELSE sin(phases[k / 2]) END] AS fresh
// A trained vector is never replaced.
CALL (u, model, fresh) {
  WITH * WHERE u.<vector> IS NULL OR u.<stamp> ENDS WITH '/signup'
  SET u.<stamp> = model.lineage + '/signup'
  WITH u, fresh
  CALL db.create.setNodeVectorProperty(u, <vector_name>, fresh)
}
RETURN u.<vector> AS vector, COLLECT {
  CALL db.index.vector.queryNodes(<index>, 100, u.<vector>) YIELD node, score
  WHERE node <> u
  RETURN node.<key> ORDER BY score DESC LIMIT 10
} AS neighbours
