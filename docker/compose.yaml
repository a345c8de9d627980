# Neo4j, Postgres and Airflow. docs/airflow.md says how to start it. Secrets come from the environment, with no defaults.
name: uppsne

x-airflow: &airflow
  image: uppsne-airflow
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  environment: &airflow-environment
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?set FERNET_KEY}
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?set API_SECRET}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?set JWT_SECRET}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/airflow
    AIRFLOW_CONN_NEO4J_DEFAULT: neo4j://neo4j:${NEO4J_PASSWORD:?set NEO4J_PASSWORD}@neo4j:7687/neo4j
    # For `docker compose exec scheduler uppsne …`
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD}
  volumes:
    - ../dags:/opt/airflow/dags:ro
    - airflow-logs:/opt/airflow/logs
    - uppsne-state:/opt/airflow/uppsne-state
  depends_on:
    migrate:
      condition: service_completed_successfully
    neo4j:
      condition: service_healthy

x-health: &health
  interval: 20s
  timeout: 20s
  retries: 6
  start_period: 60s

services:
  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD}
      NEO4J_dbms_usage__report_enabled: "false"
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j-data:/data
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --spider, "http://localhost:7474"]

  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -U, airflow]

  migrate:
    <<: *airflow
    restart: "no"
    command: version
    environment:
      <<: *airflow-environment
      _AIRFLOW_DB_MIGRATE: "true"
      _AIRFLOW_WWW_USER_CREATE: "true"
      _AIRFLOW_WWW_USER_USERNAME: admin
      _AIRFLOW_WWW_USER_PASSWORD: ${ADMIN_PASSWORD:?set ADMIN_PASSWORD}
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    command: api-server
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, "http://localhost:8080/api/v2/monitor/health"]

  scheduler:
    <<: *airflow
    command: scheduler
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: dag-processor
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  triggerer:
    <<: *airflow
    command: triggerer
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]

volumes:
  airflow-logs:
  neo4j-data:
  postgres-data:
  uppsne-state:
