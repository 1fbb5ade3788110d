//! Groups things by their folders, or by the start of their URLs, so that they fit some number of lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct Group<'a, T> {
    pub items: Vec<(Vec<&'a str>, T)>,
    /// Some of what is under its folder is in other groups.
    pub is_rest: bool,
}

impl<'a, T> Group<'a, T> {
    /// The steps that all its items start with.
    pub fn folder(&self) -> &[&'a str] {
        let first = self.items.first().map_or(&[][..], |(path, _)| path);
        let shared =
            |(path, _): &(Vec<&str>, T)| path.iter().zip(first).take_while(|(a, b)| a == b).count();
        &first[..self.items.iter().map(shared).min().unwrap_or(0)]
    }

    /// At most `room` groups in place of this one. It stays whole if that would say no more.
    fn split(self, room: usize) -> Vec<Self> {
        if self.items.len() <= room {
            return self
                .items
                .into_iter()
                .map(|item| Self { items: vec![item], is_rest: false })
                .collect();
        }
        let depth = self.folder().len();
        let mut sizes = BTreeMap::<_, usize>::new();
        for step in self.items.iter().filter_map(|(path, _)| path.get(depth)) {
            *sizes.entry(*step).or_default() += 1;
        }
        let Some((step, 2..)) = sizes.into_iter().min_by_key(|&(_, size)| Reverse(size)) else {
            return vec![self];
        };
        let (inside, rest): (Vec<_>, Vec<_>) =
            self.items.into_iter().partition(|(path, _)| path.get(depth) == Some(&step));
        let is_rest = rest
            .iter()
            .any(|(path, _)| path.get(depth) != rest[0].0.get(depth) || path.len() == depth);
        vec![Self { items: inside, is_rest: false }, Self { items: rest, is_rest }]
    }
}

/// The largest group is split again and again. Items keep their order, and what is left over of a folder comes last.
pub fn by_folder<T>(
    items: Vec<(Vec<&str>, T)>,
    lines: usize,
    names_some: bool,
) -> Vec<Group<'_, T>> {
    let (mut open, mut done) = (vec![Group { items, is_rest: false }], Vec::new());
    while open.len() + done.len() < lines
        && let Some(largest) = (0..open.len()).max_by_key(|&index| open[index].items.len())
    {
        let group = open.remove(largest);
        let parts = group.split(lines - open.len() - done.len());
        if parts.len() == 1 || parts.iter().all(|part| part.items.len() == 1) {
            &mut done
        } else {
            &mut open
        }
        .extend(parts);
    }
    done.append(&mut open);
    // Lines that are left name the first few of a folder.
    while done.len() < lines
        && names_some
        && let Some(group) = done
            .iter_mut()
            .filter(|group| group.items.len() > 2)
            .max_by_key(|group| group.items.len())
    {
        group.is_rest = true;
        let first = group.items.remove(0);
        done.push(Group { items: vec![first], is_rest: false });
    }
    done.sort_by_key(|group| {
        (
            group.is_rest,
            Reverse(group.folder().len() * usize::from(group.is_rest)),
            Reverse(group.items.len()),
        )
    });
    done
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_is_in_one_group_and_the_groups_fit() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let mut path = || {
                (0..random.usize(0..4))
                    .map(|_| ["a", "b", "c"][random.usize(0..3)])
                    .collect::<Vec<_>>()
            };
            let items: Vec<_> = (0..40).map(|number| (path(), number)).collect();
            let (count, lines) = (random.usize(1..=40), random.usize(1..12));
            let groups = super::by_folder(items[..count].to_vec(), lines, random.bool());
            let mut numbers: Vec<_> =
                groups.iter().flat_map(|group| &group.items).map(|item| item.1).collect();
            numbers.sort_unstable();
            assert_eq!(numbers, Vec::from_iter(0..count));
            assert!(groups.len() <= lines && groups.iter().all(|group| !group.items.is_empty()));
            assert!(count > lines || groups.len() == count);
        }
    }
}
