//! A ledger on PostgreSQL, and keeping a wallet from having a second one. What is not `async` blocks.
//!
//! An empty ledger knows of no payment and has every budget whole. So no database is used while this
//! machine has the wallet's records in a file, and a marker beside that file's place keeps a ledger
//! from being started anywhere once a database has been used.

use std::fs;
use std::path::{Path, PathBuf};

use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use ledger::{AuditHead, Ledger, LedgerError, PostgresUrl};
use wallet::Pubkey;

use super::App;
use super::ledger_file::{default_path, open_file, owner};
use super::lost_ledger::{Markers, OpenFile, lost, refuse_twin};
use super::named_files::{self, NamedFile};
use crate::settings::Settings;
use crate::state;

/// The wallet whose ledger the database has, if it has one.
pub(super) fn wallet_at(url: &PostgresUrl) -> Result<Option<Pubkey>> {
    let owner = Ledger::owner_at(url).map_err(from_database)?;
    Ok(owner.map(|owner| Pubkey::new_from_array(owner.wallet.to_bytes())))
}

pub(super) fn open(settings: &Settings, url: &PostgresUrl, address: Pubkey) -> Result<Ledger> {
    let file = default_path(settings, address)?;
    refuse_twin(&settings.state, &file)?;
    // The marker first: it is written after the ledger, perhaps by another process just now.
    let has_left = has_left(&file)?;
    if has_left {
        require_ledger(settings, &file, url)?;
    } else if is_in_use(settings, &file, address)? {
        // Also if the database has a ledger: a move that failed leaves an empty one there.
        return Err(not_moved());
    } else {
        refuse_named_files(settings, &file, address)?;
    }
    let ledger = Ledger::connect(url, owner(settings, address)).map_err(from_database)?;
    if !has_left {
        state::replace(&marker(&file), b"")?;
    }
    Ok(ledger)
}

/// Moves the wallet's SQLite ledger, which is `from` or else the state folder's, to `url`.
pub async fn move_ledger(app: &App, from: Option<PathBuf>, url: PostgresUrl) -> Result<AuditHead> {
    let address = app.resources.address().await?;
    let work = move |settings: &Settings| {
        let default = default_path(settings, address)?;
        let source = from.as_ref().unwrap_or(&default);
        if from.is_none() && !has_left(&default)? {
            refuse_named_files(settings, &default, address)?;
        }
        if !source.try_exists().map_err(state::unusable)? {
            return Err(nothing_to_move());
        }
        // A retired file knows nothing of what the database has paid since.
        if has_left(&default)? {
            require_ledger(settings, &default, &url)?;
        }
        let head = open_file(settings, source, address)?.0.move_to(&url).map_err(from_database)?;
        state::replace(&marker(&default), b"").map(|()| head)
    };
    app.resources.blocking(work).await
}

/// Whether the ledger that would be at `file` is kept in a database.
pub(super) fn has_left(file: &Path) -> Result<bool> {
    Ok(state::if_found(fs::metadata(marker(file)))?.is_some())
}

/// Opens `file` as the wallet's ledger, unless that is in a database, and keeps one from being used
/// in its place.
pub(super) fn open_unless_left(
    settings: &Settings,
    file: &Path,
    address: Pubkey,
) -> Result<(Ledger, OpenFile)> {
    if settings.state.root().is_none() {
        return open_file(settings, file, address);
    }
    let default = default_path(settings, address)?;
    if has_left(&default)? {
        return Err(left(settings, &default, "it is on PostgreSQL, which `ledger` does not name"));
    }
    refuse_twin(&settings.state, &default)?;
    refuse_second_file(settings, &default, file, address)?;
    let (ledger, open) = open_file(settings, file, address)?;
    named_files::remember(&settings.state, &default, file)?;
    Ok((ledger, open.in_place_of(default)))
}

/// An empty ledger would pay every key again, and miss every freeze, of the file that is in use.
fn refuse_second_file(
    settings: &Settings,
    default: &Path,
    file: &Path,
    address: Pubkey,
) -> Result<()> {
    let named = named_files::recall(&settings.state, default)?.into_iter();
    let named = named.map(|NamedFile { path, note }| (path, Some(note)));
    let others = named.chain([(default.to_owned(), None)]).filter(|(path, _)| path != file);
    let others = Vec::from_iter(others);
    if others.is_empty() || is_in_use(settings, file, address)? {
        return Ok(());
    }
    let in_use = |(path, _): &(PathBuf, _)| is_in_use(settings, path, address).unwrap_or(true);
    let Some((path, note)) = others.into_iter().find(in_use) else { return Ok(()) };
    let name = path.file_name().unwrap_or_default().display();
    let (place, way_out) = match &note {
        Some(note) => ("which `ledger` named", format!(", or delete `{note}` to leave it behind")),
        None => ("in the state folder", String::new()),
    };
    let hint = format!(
        "The operator must use that one, or stop Bursar and move its file to the new place{way_out}."
    );
    let reason = format!("it is `{name}`, {place}, so no second one is started");
    Err(lost(&reason)
        .with_detail("markers", Vec::from_iter(note))
        .with_extension(Fix::Hint)
        .with_hint(hint))
}

/// A file that cannot be read may have payments.
fn refuse_named_files(settings: &Settings, default: &Path, address: Pubkey) -> Result<()> {
    let files = named_files::recall(&settings.state, default)?;
    let in_use = files.iter().find(|it| is_in_use(settings, &it.path, address).unwrap_or(true));
    in_use.map_or(Ok(()), |file| Err(named_not_moved(file)))
}

fn require_ledger(settings: &Settings, file: &Path, url: &PostgresUrl) -> Result<()> {
    let missing = || left(settings, file, "the database that `ledger` names has none");
    wallet_at(url)?.map(drop).ok_or_else(missing)
}

/// Fails if the file was lost, which a change to PostgreSQL must not cover up.
fn is_in_use(settings: &Settings, file: &Path, address: Pubkey) -> Result<bool> {
    Ok(Markers::of(file, &settings.state).was_started()?
        && !open_file(settings, file, address)?.0.is_blank()?)
}

fn marker(file: &Path) -> PathBuf {
    file.with_extension("on-postgres")
}

fn from_database(error: LedgerError) -> ToolChainError {
    ToolChainError::from(error)
        .with_detail("database", "postgres")
        .with_extension(ledger::OnPostgres)
}

fn left(settings: &Settings, file: &Path, reason: &str) -> ToolChainError {
    let marker = marker(file);
    let inside = settings.state.root().and_then(|root| marker.strip_prefix(root).ok());
    let name = format!("state:{}", inside.unwrap_or(Path::new("")).display());
    let hint = format!(
        "The operator must set `ledger` to that database's URL, or else delete `{name}` to use \
         another ledger. `bursar ledger recover` then books the database's payments in that one."
    );
    lost(reason).with_detail("markers", vec![name]).with_extension(Fix::Hint).with_hint(hint)
}

fn not_moved() -> ToolChainError {
    refusal("this wallet's SQLite ledger, in the state folder, has not been moved").with_hint(
        "The operator must run `bursar ledger move`, with the database's URL in BURSAR_LEDGER.",
    )
}

fn named_not_moved(NamedFile { path, note }: &NamedFile) -> ToolChainError {
    let name = path.file_name().unwrap_or_default().display();
    refusal(&format!("this wallet's SQLite ledger, `{name}`, has not been moved")).with_hint(
        format!(
            "The operator must run `bursar ledger move --from FILE`, with the database's URL in \
         BURSAR_LEDGER, or else delete `{note}` to leave that file's payments and spend behind."
        ),
    )
}

fn nothing_to_move() -> ToolChainError {
    refusal("there is no SQLite ledger to move")
        .with_hint("Name its file with --from. A new wallet needs no move.")
}

fn refusal(reason: &str) -> ToolChainError {
    ToolChainError::new(ErrorCode::StorageError, format!("The ledger cannot be used: {reason}"))
        .with_detail("reason", reason)
        .with_detail("database", "postgres")
        .with_extension(errors_core::Fix::Hint)
}
