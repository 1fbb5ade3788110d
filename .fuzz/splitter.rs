//! A byte for the dialect, then SQL.
#![no_main]

use fieldtrace::fuzzing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [choice, text @ ..] = bytes {
        fuzzing::split(&String::from_utf8_lossy(text), fuzzing::dialect(*choice));
    }
});
