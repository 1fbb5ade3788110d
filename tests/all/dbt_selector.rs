//! `impact --format dbt` beside dbt's own `state:modified+`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::support::{commit, output, tree};

const PROJECT: &[(&str, &str)] = &[
    ("dbt_project.yml", "name: mill\nprofile: mill\nmodels: {mill: {+materialized: view}}"),
    ("profiles.yml", "mill: {target: dev, outputs: {dev: {type: duckdb}, prod: {type: duckdb}}}"),
    ("seeds/farms.csv", "farm_id,valley\n1,upper\n"),
    ("models/sources.yml", "sources: [{name: scale, tables: [{name: sacks}]}]"),
    (
        "macros/units.sql",
        "{% macro tonnes(kilos) %}{{ kilos }} / 1000{% endmacro %}
         {% macro recent() %}{% if target.name == 'prod' %}day > '2020-01-01'{% else %}true{% endif %}{% endmacro %}
         {% macro wet() %}{% if var('wet', false) %}moisture > 14{% else %}true{% endif %}{% endmacro %}",
    ),
    (
        "models/sacks.sql",
        "select farm_id, day, grain, {{ tonnes('kilos') }} as tonnes from {{ source('scale', 'sacks') }}
         where {{ recent() }} and {{ wet() }}",
    ),
    ("models/grains.sql", "select distinct grain from {{ ref('sacks') }}"),
    ("models/passing.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('sacks') }}"),
    (
        "models/daily.sql",
        "{{ config(materialized='incremental', unique_key='day', post_hook='delete from {{ this }} where tonnes = 0') }}
         select day, valley, sum(tonnes) as tonnes from {{ ref('passing') }} join {{ ref('farms') }} using (farm_id)
         {% if is_incremental() %}where day > current_date - 3{% endif %} group by day, valley",
    ),
    ("models/done.sql", "-- depends_on: {{ ref('daily') }}\nselect 1 as done"),
    ("models/scored.py", "def model(dbt, session):\n    return dbt.ref('grains').limit(10)\n"),
    (
        "snapshots/history.sql",
        "{% snapshot history %}{{ config(unique_key='farm_id', strategy='check', check_cols='all') }}
         select * from {{ ref('farms') }}{% endsnapshot %}",
    ),
];

/// Each changes some data: a file, and what is replaced in it.
const EDITS: &[[&str; 3]] = &[
    ["seeds/farms.csv", "upper", "lower"],
    ["macros/units.sql", "1000", "907"],
    ["macros/units.sql", "2020", "2021"],
    ["macros/units.sql", "14", "15"],
    ["models/sources.yml", "{name: sacks}", "{name: sacks, identifier: bags}"],
    ["models/sacks.sql", "grain,", "grain, 1 as one,"],
    ["models/daily.sql", "unique_key='day'", "unique_key='valley'"],
    ["models/daily.sql", "tonnes = 0", "tonnes < 1"],
    ["models/daily.sql", "- 3", "- 4"],
    ["models/daily.sql", "config(", "config(alias='days', "],
    ["models/scored.py", "10", "20"],
    ["snapshots/history.sql", "'all'", "['valley']"],
    ["dbt_project.yml", "view", "table"],
];

#[test]
#[ignore = "needs dbt"]
fn the_selector_has_all_that_dbt_selects_for_a_change_of_data() {
    let edited = |[file, old, new]: &[&str; 3]| {
        let root = tree(PROJECT);
        commit(root.path());
        let text = fs::read_to_string(root.path().join(file)).unwrap();
        assert!(text.contains(old), "{file} lacks {old}");
        fs::write(root.path().join(file), text.replace(old, new)).unwrap();
        root
    };
    let (base, copies) = (tree(PROJECT), Vec::from_iter(EDITS.iter().map(edited)));
    let judged = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dbt_judge.py"))
        .arg(base.path())
        .args(copies.iter().map(|copy| copy.path()))
        .env("DO_NOT_TRACK", "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&judged.stdout);
    let judged: Vec<BTreeSet<String>> =
        serde_json::from_str(printed.lines().last().unwrap_or_default())
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&judged.stderr)));
    for ((edit, copy), theirs) in EDITS.iter().zip(&copies).zip(judged) {
        let ours = output(copy.path(), &["impact", "--base", "HEAD", "--format", "dbt"]);
        let ours: BTreeSet<_> = ours.split_whitespace().map(String::from).collect();
        assert!(
            !theirs.is_empty() && ours.is_superset(&theirs),
            "{edit:?}: {ours:?}, and dbt has {theirs:?}"
        );
    }
}
