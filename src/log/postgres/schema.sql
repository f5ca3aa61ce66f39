-- Clients that race to create this take turns.
select pg_advisory_xact_lock(hashtext('scope schema'));

create schema if not exists scope;

create table if not exists scope.version (version integer primary key);
insert into scope.version select 1 where not exists (select from scope.version);

-- An append locks its project's row here. No sequence is used, since those commit out of order.
create table if not exists scope.projects (
    name text primary key,
    log_id bytea not null,
    head bigint not null default 0
);

create table if not exists scope.events (
    project text,
    seq bigint,
    record bytea not null,
    primary key (project, seq)
);

create table if not exists scope.cache (
    project text,
    -- The key's start, which keeps the index small whatever the key's length, and then its hash.
    slot bytea,
    key bytea not null,
    value bytea not null,
    primary key (project, slot)
);

create table if not exists scope.notes (
    project text,
    key bytea,
    value bytea not null,
    at bigint not null,
    primary key (project, key)
);
