//! Connectors, contracts, records of runs, the YAML of dbt, and fieldtrace.toml.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    const CODE: [&str; 4] = [".py", ".rs", ".java", ".ipynb"];
    fieldtrace_fuzz::scan(
        &fieldtrace_fuzz::cut(bytes, |name| !CODE.iter().any(|end| name.ends_with(end))),
        None,
    );
});
