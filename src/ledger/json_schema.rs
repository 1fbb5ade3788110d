//! Generates the JSON Schemas in `docs/`, which `fieldtrace schema` prints. Only tests do this, so
//! that installing does not build the generator. `BLESS=1 cargo test schema_is_current` rewrites them.

use std::{env, fs};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use super::{Ledger, VERSION};

pub fn assert_schema_is_current<T: JsonSchema>(name: &str, settings: SchemaSettings) {
    let schema = settings.into_generator().into_root_schema_for::<T>();
    let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = format!("{}/docs/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("BLESS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    let saved = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(saved == generated, "{path} is out of date; run the tests with BLESS=1");
}

/// What `fieldtrace scan --format json` writes. Later releases may add keys and words.
#[derive(JsonSchema)]
#[schemars(title = "fieldtrace ledger")]
#[expect(dead_code, reason = "it is only described")]
struct Saved {
    #[schemars(extend("const" = "fieldtrace"))]
    generator: Option<String>,
    #[schemars(extend("const" = VERSION))]
    version: u32,
    #[schemars(flatten)]
    ledger: Ledger,
}

#[test]
fn the_ledgers_schema_is_current() {
    assert_schema_is_current::<Saved>("ledger", SchemaSettings::draft2020_12());
}
