//! A byte for the language, then code.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [choice, text @ ..] = bytes {
        fieldtrace::fuzzing::lower(&String::from_utf8_lossy(text), *choice);
    }
});
