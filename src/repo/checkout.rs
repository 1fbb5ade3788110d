//! A working tree as git sees it: what is on disk, put right by the index of each repository in it.

use std::path::Path;

use super::git::{EntryKind, Refusal};
use super::index::Index;
use super::submodule::UnreadSubmodule;
use super::{Config, File, Location, walk};
use crate::ledger::{Gap, GapCode, Position, Text};

#[derive(Default)]
pub struct Checkout {
    /// Of the root's repository, and of each that is read below it.
    pub indexes: Vec<Index>,
    /// What a sparse checkout leaves out, excluded or not, sorted by path.
    pub absent: Vec<File>,
    pub unread: Vec<UnreadSubmodule>,
}

struct Lister<'a> {
    root: &'a Path,
    config: &'a Config,
    checkout: Checkout,
    files: Vec<File>,
    gaps: Vec<Gap>,
    /// The folders of repositories that are still to be listed.
    todo: Vec<Text>,
}

impl Checkout {
    /// For a tree that is only these files.
    pub fn of_files(root: &Path, files: &[File]) -> Self {
        let paths: Vec<_> = files.iter().map(|file| &*file.path).collect();
        Self { indexes: Vec::from_iter(Index::read(root, "", &paths).ok()), ..Self::default() }
    }

    /// The files to read, sorted by path, and a gap for each part that is left out. `index` is that of the root.
    pub fn list(
        root: &Path,
        index: Result<Index, Refusal>,
        config: &Config,
    ) -> (Self, Vec<File>, Vec<Gap>) {
        let (files, gaps, todo) = Default::default();
        let mut lister = Lister { root, config, checkout: Self::default(), files, gaps, todo };
        lister.add_repository(root, "", index);
        while let Some(folder) = lister.todo.pop() {
            lister.add_repository(&root.join(&*folder), &folder, Index::read(root, &folder, &[]));
        }
        let Lister { mut checkout, mut files, mut gaps, .. } = lister;
        checkout.absent.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let absent = checkout.absent.iter();
        files.extend(absent.filter(|file| !config.excludes_with_folders(&file.path)).cloned());
        // Names that are not Unicode may have the same path.
        let place = |file: &File| {
            if let Location::Disk(path) = &file.location { Some(path.clone()) } else { None }
        };
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path).then_with(|| place(a).cmp(&place(b))));
        gaps.extend(checkout.unread.iter().map(UnreadSubmodule::gap));
        gaps.sort();
        (checkout, files, gaps)
    }
}

impl Lister<'_> {
    fn add_repository(&mut self, location: &Path, folder: &str, index: Result<Index, Refusal>) {
        let holds_tracked =
            |inner: &str| index.as_ref().is_ok_and(|it| !it.below(inner).is_empty());
        let mut listing = walk::list(self.root, location, self.config, &holds_tracked);
        self.files.append(&mut listing.files);
        self.gaps.append(&mut listing.gaps);
        match index {
            Ok(index) if !index.tracked.is_empty() => {
                self.add_tracked(&index, &listing.ignored);
                for inner in listing.repositories {
                    self.add_nested(&index, inner);
                }
                self.checkout.indexes.push(index);
            }
            // A folder of clones is scanned for the sake of those clones.
            Ok(_) | Err(Refusal::NoRepository) => self.todo.append(&mut listing.repositories),
            Err(refusal) => {
                if !listing.ignored.is_empty() || !listing.repositories.is_empty() {
                    self.gaps.push(no_index_gap(folder, refusal));
                }
                listing.repositories.retain(|inner| !is_linked_worktree(&self.root.join(&**inner)));
                self.todo.append(&mut listing.repositories);
            }
        }
    }

    /// Adds what is tracked and the walk did not find: ignored files, absent ones, and submodules.
    fn add_tracked(&mut self, index: &Index, ignored: &[Text]) {
        let (root, config) = (self.root, self.config);
        for path in ignored {
            for one in index.get(path).into_iter().chain(index.below(path)) {
                let path = &one.entry.path;
                if !config.excludes_with_folders(path)
                    && walk::folder(root, crate::text::path::folder(path)).is_some()
                {
                    self.files.extend(walk::file(root, root.join(path)));
                }
            }
        }
        let absent = index.tracked.iter().filter(|one| one.is_absent(root));
        self.checkout.absent.extend(index.git.files(absent.map(|one| &one.entry)));
        for entry in index.tracked.iter().map(|one| &one.entry) {
            if entry.kind != EntryKind::Submodule || config.excludes_with_folders(&entry.path) {
                continue;
            }
            // `git add --all` records a worktree as if it were a submodule.
            if index.git.has_worktree_at(&root.join(&entry.path)) {
                continue;
            }
            if walk::folder(root, &entry.path).is_some_and(|folder| folder.join(".git").exists()) {
                self.todo.push(entry.path.as_str().into());
            } else {
                self.checkout.unread.push(UnreadSubmodule::not_checked_out(entry));
            }
        }
    }

    /// A repository inside this one is in no commit of it, and may be a copy that still has what a change removes.
    fn add_nested(&mut self, index: &Index, folder: Text) {
        if index.get(&folder).is_some_and(|one| one.entry.kind == EntryKind::Submodule) {
            return;
        }
        if !index.git.has_worktree_at(&self.root.join(&*folder)) {
            let gap = Gap::new(
                GapCode::Unsupported,
                Position::start_of(&folder),
                "the folder is another git repository, and is not read",
                "give it a -C of its own, make it a submodule, or exclude it in fieldtrace.toml",
            );
            self.gaps.push(gap);
        }
    }
}

/// Whether `git worktree add` made this folder. Only such a one has a `commondir`.
fn is_linked_worktree(folder: &Path) -> bool {
    let pointer = walk::file(folder, folder.join(".git")).and_then(|file| file.head().ok());
    let own = pointer.as_deref().and_then(|text| text.strip_prefix("gitdir:"));
    own.is_some_and(|own| folder.join(own.trim()).join("commondir").exists())
}

fn no_index_gap(folder: &str, refusal: Refusal) -> Gap {
    let next = match refusal {
        Refusal::NotInstalled => "install git",
        Refusal::Untrusted => "add the repository to git's safe.directory",
        Refusal::NoRepository | Refusal::Failed => "see why `git ls-files` fails",
    };
    let at = Position::start_of(&if folder.is_empty() { "." } else { folder }.into());
    let message = "git does not say which files are tracked, so none that is ignored is read";
    Gap::new(GapCode::Unreadable, at, message, next)
}
