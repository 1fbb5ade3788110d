//! What the outputs look like, and what must never be in them.

use std::fs;

use crate::support::{SHOP, copy, is_blessing, output, tree};

const FORMATS: [&str; 5] = ["text", "json", "mermaid", "markdown", "html"];

#[test]
fn the_demo_reads_as_it_should() {
    let answers: &[(&str, &[&str])] = &[
        ("scan.txt", &["scan"]),
        ("list.txt", &["list", "email"]),
        ("trace.txt", &["trace", "users.email"]),
        ("trace-steps.txt", &["trace", "fct_revenue.revenue_dollars", "--up", "--steps"]),
        ("trace-dataset.txt", &["trace", "stg_users"]),
        (
            "trace.md",
            &["trace", "orders.amount_cents", "--format", "markdown", "--group-by", "owner"],
        ),
    ];
    // A copy, because a report names the commit.
    let shop = copy(SHOP);
    for (name, args) in answers {
        let (path, actual) = (
            format!("{}/tests/shop/{name}", env!("CARGO_MANIFEST_DIR")),
            output(shop.path(), args).replace(env!("CARGO_PKG_VERSION"), "VERSION"),
        );
        if is_blessing() {
            fs::write(&path, &actual).unwrap();
        }
        assert_eq!(actual, fs::read_to_string(path).unwrap(), "{name}");
    }
}

/// Layers of views in which each reads two of the layer before, so that paths double.
fn lattice(layers: usize, width: usize) -> String {
    let mut sql: String =
        (0..width).map(|n| format!("create view v0_{n} as select x from origin;\n")).collect();
    for (layer, n) in (1..layers).flat_map(|layer| (0..width).map(move |n| (layer, n))) {
        let (below, next) = (layer - 1, (n + 1) % width);
        sql += &format!(
            "create view v{layer}_{n} as select a.x + b.x as x from v{below}_{n} a, v{below}_{next} b;\n"
        );
    }
    sql + "create table origin (x int);"
}

#[test]
fn a_trace_of_thousands_of_paths_fits_a_screen_and_says_what_it_left_out() {
    let root = tree(&[("s.sql", lattice(12, 5))]);
    let text = output(root.path(), &["trace", "origin.x"]);
    assert!(
        text.lines().count() < 55
            && text.contains("v11_4.x")
            && text.contains("through 55 views")
            && text.contains("--all"),
        "{text}"
    );
    let all = output(root.path(), &["trace", "origin.x", "--all"]);
    assert_eq!(
        all.lines().filter(|line| line.contains("─ v")).count(),
        60,
        "each field once: {all}"
    );
}

#[test]
fn a_run_of_plain_copies_is_one_line() {
    let views = (1..6).map(|n| format!("create view v{n} as select x from v{};\n", n - 1));
    let root = tree(&[("s.sql", views.collect::<String>())]);
    let text = output(root.path(), &["trace", "v0.x"]);
    assert!(text.contains("└─ v5.x  copy ×5  verified  s.sql:5  via v1, v2 and 2 more"), "{text}");
}

#[test]
fn a_count_does_not_read_as_a_constant() {
    let view = "create view v as select a, count(*) as n, count_if(b = 1) as m from t group by a;";
    let root = tree(&[("s.sql", view)]);
    for (field, origin) in [("v.n", "it counts the rows"), ("v.m", "decide")] {
        for format in ["text", "markdown"] {
            let args = ["trace", field, "--up", "--dialect", "snowflake", "--format", format];
            let text = output(root.path(), &args);
            assert!(text.contains(origin) && !text.contains("no other field"), "{text}");
        }
    }
}

#[test]
fn a_diagram_past_mermaids_limits_is_folded_and_says_so() {
    let columns: Vec<_> = (0..600).map(|n| format!("x + {n} as c{n}")).collect();
    let wide = tree(&[(
        "s.sql",
        format!("create view wide as select {} from origin;", columns.join(", ")),
    )]);
    let deep = tree(&[("s.sql", lattice(40, 10))]);
    for (root, note) in [(wide, "Folded to datasets"), (deep, "Only the nearest")] {
        let chart = output(root.path(), &["trace", "origin.x", "--format", "mermaid"]);
        assert!(
            chart.contains(note) && chart.len() <= 50_000 && chart.matches("-->").count() <= 500,
            "{chart}"
        );
    }
}

#[test]
fn no_arrow_runs_across_an_unknown() {
    let root = tree(&[(
        "s.sql",
        "create view v as select x from a, b; create view w as select x from v;",
    )]);
    let chart = output(root.path(), &["trace", "w.x", "--format", "mermaid"]);
    assert_eq!((chart.matches("->").count(), chart.matches(" -.- g0").count()), (1, 3), "{chart}");
}

#[test]
fn hostile_names_stay_text() {
    let name = "</script><img src=x onerror=alert(1)>|`[a](b)\u{1b}[2J\"\"];click\n# end";
    let root = tree(&[(
        "s.sql",
        format!("create table t (\"{name}\" int); create view v as select *, 1 as k from t;"),
    )]);
    for format in ["text", "mermaid", "markdown", "html"] {
        let text = output(
            root.path(),
            &[
                "trace",
                &format!("table:db/public.t.{}", name.replace("\"\"", "\"")),
                "--format",
                format,
            ],
        );
        assert!(
            text.contains("onerror") && !text.contains('\u{1b}') && !text.contains("\n# end"),
            "{text}"
        );
        assert!(
            format == "text"
                || !(text.contains("<img")
                    || text.contains("<a ")
                    || format != "html" && text.contains("[a](b)")),
            "{text}"
        );
    }
}

#[test]
fn values_and_secrets_never_appear() {
    let sql = "
        create table users (id int, email text, api_token text default 'CANARY1');
        create role app password 'CANARY2';
        insert into users values (1, 'CANARY3', 'x');
        insert into users (id, email) values ((select max(id) from users), 'CANARY4' || (select min(email) from users));
        copy users from stdin;\n2\tCANARY5\tx\n\\.
        update users set email = 'CANARY6' || email where email = 'CANARY7' or id = 4111111111111111;
        create view sealed as select pgp_sym_encrypt(email, 'CANARY8') as a, hmac(email, 'CANARY9', 'sha256') as b,
            md5(email || 'CANARY10') as c, email /* CANARY11 */ || '!' as d from users where api_token = 'CANARY12';
        create view salted as select md5(s) as h from (select email || 'CANARY18' as s from users) q;
        create view remote as select email from users where email <> 'postgres://u:CANARY19@h/db';
        create view listed as select email from users where email in (select * from (values ('CANARY13')) v);
        create view broken as select email 'CANARY14' 'CANARY15' CANARY16 CANARY17 from users;";
    let root = tree(&[("s.sql", sql)]);
    let traces =
        FORMATS.map(|format| vec!["trace", "users.email", "--all", "--steps", "--format", format]);
    for args in traces.into_iter().chain([vec!["scan", "--format", "json"], vec!["gaps", "--all"]])
    {
        let text = output(root.path(), &args);
        assert!(text.contains("broken") || args.contains(&"trace"), "{text}");
        assert!(
            !text.to_uppercase().contains("CANARY") && !text.contains("41111"),
            "{args:?}: {text}"
        );
    }
}
