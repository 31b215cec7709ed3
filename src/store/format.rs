//! Opens the database: its format version, and the key that it was encrypted with.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::{Connection, OpenFlags};

use super::cipher::{self, Cipher};
use crate::model::{Context, Error, Result};

pub const DATABASE: &str = "kedge.db";
pub const KEY_FILE: &str = "secret.key";
const KEY_VARIABLE: &str = "KEDGE_SECRET_KEY";
const BUSY_WAIT: Duration = Duration::from_secs(120);
const LARGEST_IDLE_LOG: u32 = 8 << 20;
const CACHED_STATEMENTS: usize = 64;

/// Entry N takes the database from format N to N + 1. A released entry never changes.
const MIGRATIONS: &[&str] =
    &[include_str!("formats/1.sql"), include_str!("formats/2.sql"), include_str!("formats/3.sql")];

pub fn open(home: &Path) -> Result<(Connection, Cipher)> {
    open_with(home, MIGRATIONS)
}

fn open_with(home: &Path, known: &[&str]) -> Result<(Connection, Cipher)> {
    let path = home.join(DATABASE);
    // Turning on the write-ahead log does not wait for other processes, so they take turns here.
    let turn = File::open(home).and_then(|folder| folder.lock().map(|()| folder));
    let _turn = turn.context(|| format!("cannot lock {}", home.display()))?;
    // SQLite would let others read it. Closing a database that is there would drop this process's locks on it.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            return Err(error).context(|| format!("cannot create {}", path.display()));
        }
        _ => {}
    }
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(BUSY_WAIT)?;
    connection.pragma_update(None, "foreign_keys", true)?;
    // On macOS, a plain sync leaves the data in the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;

    let format = readable_format(&connection, &path, known)?;
    let migrations = &known[format..];
    let cipher = Cipher::new(&key(home, format == 0)?);
    if format > 0 {
        check_key(&connection, &cipher, home)?;
    }
    if !migrations.is_empty() {
        // The file then shrinks whenever something is deleted. One that has tables takes this on at its next `VACUUM`.
        connection.pragma_update(None, "auto_vacuum", "FULL")?;
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "journal_size_limit", LARGEST_IDLE_LOG)?;
    if !migrations.is_empty() {
        if format > 0 {
            // The way back to the kedge that wrote it.
            let copy = home.join(format!("{DATABASE}.format-{format}"));
            private_file(&copy).context(|| format!("cannot create {}", copy.display()))?;
            super::backup::copy(&connection, &copy)?;
        }
        let transaction = connection.transaction()?;
        migrations.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        if format == 0 {
            transaction.execute("INSERT INTO key_check VALUES (?1)", [cipher.seal(b"")?])?;
        }
        transaction.pragma_update(None, "user_version", known.len() as u32)?;
        transaction.commit()?;
        // With no room for this, the file only stays as large as it has been.
        if format > 0
            && let Err(error) = connection.execute_batch("VACUUM")
        {
            tracing::debug!(%error, "the database will not shrink");
        }
    }
    Ok((connection, cipher))
}

/// Opens one more connection to a database that `open` has prepared.
pub fn open_reader(path: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    connection.busy_timeout(BUSY_WAIT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    Ok(connection)
}

fn readable_format(connection: &Connection, path: &Path, known: &[&str]) -> Result<usize> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if format > known.len() {
        return Err(Error::new(format!(
            "{} has format {format}, and this kedge reads only up to {}",
            path.display(),
            known.len()
        ))
        .help("upgrade kedge"));
    }
    Ok(format)
}

/// 0 where there is no database yet. Nothing is made or migrated.
pub fn stored_format(home: &Path) -> Result<usize> {
    let path = home.join(DATABASE);
    let is_there = path.try_exists().context(|| format!("cannot read {}", path.display()))?;
    if is_there { readable_format(&open_to_read(home)?, &path, MIGRATIONS) } else { Ok(0) }
}

/// Whether the key opens a database that is there. Nothing is made or migrated.
pub fn try_key(home: &Path) -> Result<()> {
    check_key(&open_to_read(home)?, &Cipher::new(&key(home, false)?), home)
}

fn open_to_read(home: &Path) -> Result<Connection> {
    let path = home.join(DATABASE);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    // Even a reader makes a write-ahead log where there is none, unless it takes the file as unchanging.
    let has_log = home.join(format!("{DATABASE}-wal")).exists();
    Ok(match url::Url::from_file_path(&path) {
        Ok(url) if !has_log => Connection::open_with_flags(format!("{url}?immutable=1"), flags)?,
        _ => Connection::open_with_flags(path, flags)?,
    })
}

fn key(home: &Path, database_is_new: bool) -> Result<String> {
    if let Some(key) = key_from_environment() {
        return Ok(key);
    }
    let path = home.join(KEY_FILE);
    match fs::read_to_string(&path) {
        Ok(key) if !key.trim().is_empty() => Ok(key),
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).context(|| format!("cannot read the key {}", path.display()))
        }
        _ if database_is_new => {
            let key = BASE64_STANDARD.encode(cipher::random::<32>()?);
            private_file(&path)
                .and_then(|mut file| writeln!(file, "{key}").and_then(|()| file.sync_all()))
                .and_then(|()| File::open(home)?.sync_all())
                .context(|| format!("cannot write the key {}", path.display()))?;
            Ok(key)
        }
        _ => Err(Error::new(format!("the database is encrypted, and its key {} is missing", path.display()))
            .help(format!("put the key file back, or set {KEY_VARIABLE} to the key"))),
    }
}

pub fn key_from_environment() -> Option<String> {
    let key = std::env::var_os(KEY_VARIABLE)?.to_string_lossy().into_owned();
    (!key.trim().is_empty()).then_some(key)
}

pub fn key_origin(home: &Path) -> String {
    match key_from_environment() {
        Some(_) => KEY_VARIABLE.to_owned(),
        None => home.join(KEY_FILE).display().to_string(),
    }
}

fn check_key(connection: &Connection, cipher: &Cipher, home: &Path) -> Result<()> {
    let sealed: Vec<u8> = connection.query_row("SELECT sealed FROM key_check", [], |row| row.get(0))?;
    cipher.open(&sealed).map(drop).map_err(|_| {
        let origin = key_origin(home);
        Error::new(format!("the key in {origin} is not the one that the database was encrypted with"))
            .help(format!("use the home's original key; {KEY_VARIABLE}, when set, replaces the key file"))
    })
}

fn private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_of(database: &Path) -> usize {
        let connection = Connection::open(database).unwrap();
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap() as usize
    }

    #[test]
    fn a_migration_is_whole_or_nothing_and_leaves_a_copy_that_the_older_kedge_reads() {
        let (home, current) = (tempfile::tempdir().unwrap(), MIGRATIONS.len());
        let with = |more: &[&'static str]| open_with(home.path(), &[MIGRATIONS, more].concat()).map(drop);
        with(&[]).unwrap();

        with(&["CREATE TABLE later (x)", "not SQL"]).unwrap_err();
        assert_eq!(format_of(&home.path().join(DATABASE)), current);

        with(&["CREATE TABLE later (x)"]).unwrap();
        assert_eq!(format_of(&home.path().join(DATABASE)), current + 1);
        assert!(with(&[]).unwrap_err().to_string().contains("upgrade kedge"));

        fs::rename(home.path().join(format!("{DATABASE}.format-{current}")), home.path().join(DATABASE))
            .unwrap();
        with(&[]).unwrap();
    }
}
