//! Databases: the statements given to a client, and the tools that drop one.

use std::collections::BTreeSet;

use proto::Permission::{self, Ask, Block};

use super::Call;
use super::table::{Harm, Row};
use crate::access::Access;
use crate::args::is_among;
use crate::judge::Place;
use crate::marks::{self, DOWNLOADED};
use crate::shell::Shell;

const DROPS: Harm = Harm("destroys a database's data; write a migration, or leave it to the user");
const EVERY_ROW: Harm = Harm("changes every row of a table; add a `WHERE` clause");
const RESETS: Harm = Harm("can empty a database; the user has to agree to that");

pub const ROWS: &[Row] = &[
    (
        Block,
        DROPS,
        &[
            "dropdb|dropuser|pg_dropcluster|pg_resetwal",
            "mysqladmin|mariadb-admin .. drop",
            "redis-cli|valkey-cli .. flushall|flushdb",
            "etcdctl del --prefix|--from-key",
        ],
    ),
    (
        Ask,
        RESETS,
        &[
            "rails|rake .. db:drop*|db:reset|db:purge*|db:migrate:reset|db:truncate_all",
            "prisma migrate reset",
            "prisma db push --force-reset|--accept-data-loss",
            "manage.py|django-admin flush|reset_db",
            "manage.py|django-admin migrate .. zero",
            "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe",
            "alembic downgrade base",
            "sqlx|diesel database|db drop|reset",
            "mix ecto.drop|ecto.reset",
            "sequelize|sequelize-cli|typeorm db:drop|schema:drop|db:migrate:undo:all",
            "knex migrate:rollback --all",
            "supabase db reset",
            "dotnet ef database drop",
            "flyway clean",
            "liquibase drop-all|dropAll",
            "dbmate|migrate drop",
            "pg_restore -c|--clean",
            "mongorestore --drop",
            "redis-cli|valkey-cli .. shutdown",
        ],
    ),
];

const CLIENTS: &str = "psql pgcli mysql mycli mariadb sqlite3 sqlite litecli duckdb sqlcmd sqlplus cqlsh clickhouse \
    clickhouse-client cockroach snowsql bq usql mongo mongosh redis-cli valkey-cli";
/// The first operand of these is a file.
const FILE_CLIENTS: &str = "sqlite3 sqlite litecli duckdb";
const VALUED: &str = "-c --command -e --execute --eval -q -Q --query -cmd";

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    if !is_among(call.program, CLIENTS) {
        return None;
    }
    let args = call.args(VALUED);
    if let Some(file) = args.operands.first().filter(|_| is_among(call.program, FILE_CLIENTS)) {
        if *file == ":memory:"
            || shell.judge.place(&shell.judge.locate(file)) == Place::Scratch && !is_ours(shell, file)
        {
            return Some(marks::unknown());
        }
        shell.judge.touch(file, Access::Read);
        if is_ours(shell, file) {
            shell.judge.touch(file, Access::Change);
        }
    }
    if call.input.contains(DOWNLOADED) {
        super::unseen_code(&mut shell.judge, call.input);
    }
    // `-q` takes a query in one client and nothing in another, so every argument is looked at.
    let texts = call.arguments.iter().map(String::as_str).chain(args.values(VALUED)).chain([call.input]);
    let harms: BTreeSet<_> = texts.flat_map(statements).filter_map(|words| harm(&words)).collect();
    harms.into_iter().for_each(|(permission, harm)| call.object(shell, permission, harm));
    Some(marks::unknown())
}

fn is_ours(shell: &Shell, file: &str) -> bool {
    shell.judge.is_gate_file(&shell.judge.real(&shell.judge.locate(file)))
}

fn harm(words: &[String]) -> Option<(Permission, Harm)> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let condition = words.iter().position(|&word| word == "where").map(|at| &words[at + 1..]);
    let is_unbounded = matches!(condition, None | Some(["true"] | ["1"] | ["1", "1"]));
    match words[..] {
        ["drop", "database" | "schema" | "table" | "keyspace" | "owned" | "tablespace", ..]
        | ["truncate", _, ..]
        | ["flushall" | "flushdb", ..] => Some((Block, DROPS)),
        ["drop", "user" | "role", ..] => Some((Ask, DROPS)),
        ["alter", "table", ..] if words.windows(2).any(|pair| pair == ["drop", "column"]) => {
            Some((Ask, DROPS))
        }
        ["delete", "from", ..] if is_unbounded => Some((Block, EVERY_ROW)),
        ["update", ..] if is_unbounded && words.contains(&"set") => Some((Block, EVERY_ROW)),
        // MongoDB's shell.
        [_, .., "dropdatabase" | "drop" | "deletemany" | "remove"] if words.contains(&"db") => {
            Some((Block, DROPS))
        }
        _ => None,
    }
}

/// The words of each statement in lower case, without comments, and with `?` for each string.
fn statements(text: &str) -> Vec<Vec<String>> {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let skipped = [("'", "'", " ? "), ("--", "\n", " "), ("/*", "*/", " ")]
            .into_iter()
            .find_map(|(start, end, left)| Some((rest.strip_prefix(start)?, end, left)));
        rest = match skipped {
            Some((inside, end, left)) => {
                plain.push_str(left);
                inside.split_once(end).map_or("", |(_, after)| after)
            }
            // A command of the client, such as `\c app`, ends with its line.
            None if c == '\\' => rest.split_once('\n').map_or("", |(_, after)| after),
            None => {
                plain.push(c.to_ascii_lowercase());
                &rest[c.len_utf8()..]
            }
        };
    }
    let is_apart = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_?".contains(c);
    let words = |statement: &str| {
        statement.split(is_apart).filter(|word| !word.is_empty()).map(String::from).collect()
    };
    plain.split(';').map(words).collect()
}
