-- Version 1. SQLite and PostgreSQL both take it as it stands. docs/database.md describes it.

-- One row. Ids come from it and not from a sequence, which an abandoned import would advance.
CREATE TABLE wavetank (schema_version integer NOT NULL, last_id bigint NOT NULL);
INSERT INTO wavetank VALUES (1, 0);

CREATE TABLE workloads (
    workload_id bigint PRIMARY KEY,
    team text NOT NULL,
    workload text NOT NULL,
    date timestamp NOT NULL,
    commit_id text NOT NULL,
    gpu text NOT NULL,
    architecture text NOT NULL,
    origin text NOT NULL,
    machine text NOT NULL,
    digest text NOT NULL,
    UNIQUE (team, workload, commit_id, digest)
);

CREATE TABLE stored_files (
    workload_id bigint NOT NULL REFERENCES workloads ON DELETE CASCADE,
    part integer NOT NULL,
    name text NOT NULL,
    gzipped bytea NOT NULL,
    PRIMARY KEY (workload_id, part)
);

CREATE TABLE stored_kernels (
    workload_id bigint NOT NULL REFERENCES workloads ON DELETE CASCADE,
    kernel_id integer NOT NULL,
    kernel text NOT NULL,
    dispatches bigint NOT NULL,
    total_ns double precision,
    mean_ns double precision,
    median_ns double precision,
    min_ns double precision,
    max_ns double precision,
    percent double precision,
    verdict text,
    PRIMARY KEY (workload_id, kernel_id)
);

CREATE TABLE stored_dispatches (
    workload_id bigint NOT NULL REFERENCES workloads ON DELETE CASCADE,
    kernel_id integer NOT NULL,
    dispatch_id bigint,
    gpu_id bigint,
    start_ns double precision,
    duration_ns double precision,
    grid_size bigint,
    workgroup_size bigint
);
CREATE INDEX stored_dispatches_by_kernel ON stored_dispatches (workload_id, kernel_id);

CREATE TABLE stored_metrics (
    workload_id bigint NOT NULL REFERENCES workloads ON DELETE CASCADE,
    kernel_id integer NOT NULL,
    metric text NOT NULL,
    metric_name text NOT NULL,
    unit text NOT NULL,
    value double precision NOT NULL,
    peak double precision,
    PRIMARY KEY (workload_id, kernel_id, metric)
);

CREATE VIEW kernels AS
SELECT workload_id, team, workload, date, commit_id, gpu, origin, machine, kernel_id, kernel,
       dispatches, total_ns, mean_ns, median_ns, min_ns, max_ns, percent, verdict
FROM workloads JOIN stored_kernels USING (workload_id);

CREATE VIEW dispatches AS
SELECT workload_id, team, workload, date, commit_id, gpu, origin, machine, kernel_id, kernel,
       dispatch_id, gpu_id, start_ns, duration_ns, grid_size, workgroup_size
FROM kernels JOIN stored_dispatches USING (workload_id, kernel_id);

CREATE VIEW metrics AS
SELECT workload_id, team, workload, date, commit_id, gpu, origin, machine, kernel_id, kernel,
       metric, metric_name, unit, value, peak, 100 * value / NULLIF(peak, 0) AS percent_of_peak
FROM kernels JOIN stored_metrics USING (workload_id, kernel_id);
