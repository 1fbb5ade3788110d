//! The models and macros of a dbt project.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut files = fieldtrace_fuzz::cut(bytes, |name| name.ends_with(".sql"));
    files.push(("dbt_project.yml".into(), b"name: p".into()));
    fieldtrace_fuzz::scan(&files, Some("postgres"));
});
