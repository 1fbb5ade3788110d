//! A byte for the dialect, then SQL.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [choice, text @ ..] = bytes {
        fieldtrace_fuzz::scan(
            &[("a.sql".into(), text.into())],
            Some(fieldtrace::fuzzing::dialect(*choice)),
        );
    }
});
