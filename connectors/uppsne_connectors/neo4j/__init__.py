"""Neo4j as a source and a sink, over Bolt alone."""
