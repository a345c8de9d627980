"""Everything that touches the outside: Neo4j, files, Airflow and the terminal."""
