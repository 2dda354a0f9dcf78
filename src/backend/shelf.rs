//! Compiled code, kept on disk between runs and shared by processes that run side by side.
//!
//! Each piece has a file of its own, named by a hash of all that it depends on. The shelf only saves
//! time, so no failure here is an error.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use siphasher::sip128::{Hasher128, SipHasher13};

/// The process that is making a piece may have been suspended.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Shelf {
    folder: PathBuf,
    /// Those that were written longest ago go first.
    most_files: usize,
    stores: AtomicUsize,
}

/// The place of one piece.
pub(super) struct Place<'s> {
    shelf: &'s Shelf,
    path: PathBuf,
    /// What is there, unless it is missing or damaged.
    pub found: Option<Vec<u8>>,
    claim: Option<Claim>,
}

/// Tells others that the piece is being made.
struct Claim(File, PathBuf);

fn hash(value: impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish128().as_u128()
}

impl Shelf {
    pub fn new(folder: PathBuf, most_files: usize) -> Self {
        Self { folder, most_files, stores: AtomicUsize::new(0) }
    }

    /// The ranks of a model want the same pieces at the same time. So if one is missing, this waits
    /// for whoever is making it, or else has the others wait until the result is dropped.
    pub fn place(&self, key: impl Hash) -> Place<'_> {
        let path = self.folder.join(format!("{:032x}", hash(key)));
        let (mut found, mut claim) = (load(&path), None);
        if found.is_none() {
            claim = self.claim_or_wait(path.with_extension("lock")).ok().flatten();
            found = load(&path);
        }
        Place { shelf: self, path, found, claim }
    }

    fn claim_or_wait(&self, path: PathBuf) -> io::Result<Option<Claim>> {
        fs::create_dir_all(&self.folder)?;
        let file = File::options().read(true).append(true).create(true).open(&path)?;
        let is_held = |attempt| matches!(attempt, Err(fs::TryLockError::WouldBlock));
        if !is_held(file.try_lock()) {
            return Ok(Some(Claim(file, path)));
        }
        let start = Instant::now();
        while is_held(file.try_lock_shared()) && start.elapsed() < PATIENCE {
            std::thread::sleep(start.elapsed() / 8 + Duration::from_micros(100));
        }
        file.unlock().map(|()| None)
    }

    fn prune(&self) -> io::Result<()> {
        let mut files = fs::read_dir(&self.folder)?.collect::<io::Result<Vec<_>>>()?;
        let Some(excess @ 1..) = files.len().checked_sub(self.most_files) else { return Ok(()) };
        files.sort_by_cached_key(|file| file.metadata().and_then(|data| data.modified()).ok());
        files[..excess].iter().try_for_each(|file| fs::remove_file(file.path()))
    }
}

impl Place<'_> {
    pub fn store(mut self, data: &[u8]) {
        let Shelf { folder, most_files, stores } = self.shelf;
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&[&hash(data).to_le_bytes(), data].concat())?;
            file.persist(&self.path).map(drop).map_err(io::Error::from)
        };
        let mut outcome = write();
        self.claim = None;
        // Listing the folder takes longer than most pieces do.
        if stores.fetch_add(1, Ordering::Relaxed).is_multiple_of(most_files.div_ceil(16)) {
            outcome = outcome.and_then(|()| self.shelf.prune());
        }
        if let Err(error) = outcome {
            log::debug!("cannot keep code in {}: {error}", folder.display());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Closing would leave it locked if the process has forked meanwhile.
        drop((fs::remove_file(&self.1), self.0.unlock()));
    }
}

fn load(path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    let (checksum, data) = bytes.split_first_chunk()?;
    (u128::from_le_bytes(*checksum) == hash(data)).then(|| data.to_vec())
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_damaged_file_is_ignored_and_can_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = Shelf::new(folder.path().join("new folder"), 8);
        assert_eq!(shelf.place("key").found, None);
        shelf.place("key").store(b"machine code");
        assert_eq!(shelf.place("key").found.unwrap(), b"machine code");

        let path = shelf.place("key").path;
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&whole[..at], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(shelf.place("key").found, None);
            }
        }
        shelf.place("key").store(b"other code");
        assert_eq!(shelf.place("key").found.unwrap(), b"other code");
        assert_eq!(fs::read_dir(&shelf.folder).unwrap().count(), 1);
    }

    #[test]
    fn of_those_who_want_a_piece_at_once_one_makes_it() {
        let (folder, barrier) = (tempfile::tempdir().unwrap(), Barrier::new(6));
        let made = AtomicUsize::new(0);
        let rank = || {
            let shelf = Shelf::new(folder.path().into(), 1000);
            for key in 0..50 {
                barrier.wait();
                let place = shelf.place(key);
                if place.found.is_none() {
                    made.fetch_add(1, Ordering::Relaxed);
                    place.store(b"code");
                }
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(rank))));
        assert_eq!(made.into_inner(), 50);
    }

    #[test]
    fn the_oldest_files_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let ages = [("a", 2), ("b", 4), ("c", 1), ("d", 3)];
        for (name, hours) in ages {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
        }
        Shelf::new(folder.path().into(), 3).place("key").store(b"code");
        let kept = ages.map(|(name, _)| folder.path().join(name).exists());
        assert_eq!(kept, [true, false, true, false]);
    }
}
