//! Interned names and strings, which compare by address.

use std::cell::RefCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// An interned string. Each distinct text is stored once, and never freed.
#[derive(Clone, Copy)]
pub struct Sym(&'static &'static str);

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
                let sym = Self(Box::leak(Box::new(&*String::from(text).leak())));
                shared.insert(sym.text(), sym);
                sym
            });
            seen.insert(sym.text(), sym);
            sym
        })
    }

    pub fn text(self) -> &'static str {
        self.0
    }

    /// Differs between runs, so nothing that is shown may depend on it.
    pub fn address(self) -> usize {
        std::ptr::from_ref(self.0).addr()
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
        self.0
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
        f.write_str(self.0)
    }
}
