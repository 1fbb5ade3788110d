//! Interned names and strings, which compare by address.

use std::cell::RefCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

/// An interned string. Each distinct text is stored once, and never freed.
#[derive(Clone, Copy)]
pub struct Sym(&'static Interned);

struct Interned {
    text: &'static str,
    filter_bits: u128,
}

type Table = FxHashMap<&'static str, Sym>;

static INTERNER: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

thread_local! {
    /// Avoids locking the interner for strings that this thread has seen.
    static THREAD_CACHE: RefCell<Table> = RefCell::default();
}

impl Sym {
    pub fn new(text: &str) -> Self {
        THREAD_CACHE.with_borrow_mut(|seen| {
            if let Some(&sym) = seen.get(text) {
                return sym;
            }
            let mut shared = INTERNER.lock().unwrap_or_else(PoisonError::into_inner);
            let sym = shared.get(text).copied().unwrap_or_else(|| {
                let hash = xxh3_64(text.as_bytes());
                let filter_bits = 1 << (hash % 61) | 1 << (64 + (hash >> 58));
                let text = &*String::from(text).leak();
                let sym = Self(Box::leak(Box::new(Interned { text, filter_bits })));
                shared.insert(sym.text(), sym);
                sym
            });
            seen.insert(sym.text(), sym);
            sym
        })
    }

    pub fn text(self) -> &'static str {
        self.0.text
    }

    /// Two bits for a Bloom filter, which are the same in every run. Bits 61 to 63 are never among them.
    pub fn filter_bits(self) -> u128 {
        self.0.filter_bits
    }

    /// Whether the name looks like `__this__`. Such members are internal, and no part of a value's
    /// data.
    pub fn is_dunder(self) -> bool {
        self.starts_with("__") && self.ends_with("__")
    }
}

/// A constant name, interned once.
macro_rules! sym {
    ($text:literal) => {{
        static SYM: std::sync::LazyLock<$crate::flow::sym::Sym> =
            std::sync::LazyLock::new(|| $crate::flow::sym::Sym::new($text));
        *SYM
    }};
}
pub(crate) use sym;

impl Deref for Sym {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.text
    }
}

impl PartialEq for Sym {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Sym {}

impl Hash for Sym {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Sym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.text)
    }
}
