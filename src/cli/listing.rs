//! Lists: the options that all of them take, and their two forms.

use clap::Args;
use comfy_table::{Table, presets};
use serde_json::Value as Json;

use super::output::{Output, cell, print_line, print_with};
use crate::api::Row;
use crate::model::{Error, Result, suggestion};
use crate::text::compare;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "List options")]
pub struct ListOptions {
    /// Sort by this key of the JSON form [default: oldest first]
    #[arg(long, value_name = "KEY")]
    sort_by: Option<String>,
    /// Reverse the order
    #[arg(long)]
    descending: bool,
    /// Only those whose id holds this text
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    #[command(flatten)]
    page: Page,
}

#[derive(Args, Default, PartialEq)]
pub struct Page {
    /// Leave out this many
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pagination_offset: usize,
    /// Show at most this many [default: all]
    #[arg(long, value_name = "N")]
    pagination_size: Option<usize>,
}

impl ListOptions {
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }
}

impl Page {
    pub fn includes(&self, position: usize) -> bool {
        position
            .checked_sub(self.pagination_offset)
            .is_some_and(|place| self.pagination_size.is_none_or(|size| place < size))
    }
}

/// The first column names a row, and is the one that `--search` looks in.
pub fn print(
    output: &Output,
    options: &ListOptions,
    plural: &str,
    columns: &[&str],
    mut rows: Vec<Row>,
) -> Result<()> {
    let exist = !rows.is_empty();
    if let Some(key) = &options.sort_by {
        if let Some(row) =
            rows.first().and_then(|row| row.object.as_object()).filter(|row| !row.contains_key(key))
        {
            return Err(Error::new(format!("{plural} cannot be sorted by `{key}`")).help(suggestion(
                key,
                row.keys().map(String::as_str),
                "keys",
            )));
        }
        rows.sort_by(|a, b| compare(&a.get(key), &b.get(key)));
    }
    if options.descending {
        rows.reverse();
    }
    if let Some(text) = &options.search {
        rows.retain(|row| cell(&row.get(columns[0])).to_lowercase().contains(&text.to_lowercase()));
    }
    let rows: Vec<&Row> = rows
        .iter()
        .enumerate()
        .filter(|(position, _)| options.page.includes(*position))
        .map(|(_, row)| row)
        .collect();

    if output.json {
        print_with(|out| {
            write!(out, "[")?;
            for (position, row) in rows.iter().enumerate() {
                writeln!(out, "{}", if position == 0 { "" } else { "," })?;
                serde_json::to_writer(&mut *out, row)?;
            }
            write!(out, "\n]")
        });
    } else if rows.is_empty() {
        output.say(&if exist { format!("No {plural} match.") } else { format!("No {plural} yet.") });
    } else {
        let header = columns.iter().map(|column| column.to_uppercase().replace('_', " "));
        print_line(&table(
            Some(header.collect()),
            rows.iter().map(|row| columns.iter().map(|column| table_cell(&row.get(column))).collect()),
        ));
    }
    Ok(())
}

/// A list, such as a token's tags, is written with commas.
fn table_cell(value: &Json) -> String {
    value
        .as_array()
        .map_or_else(|| cell(value), |items| items.iter().map(cell).collect::<Vec<_>>().join(", "))
}

pub fn table(header: Option<Vec<String>>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(
        header.into_iter().chain(rows).map(|row| row.into_iter().map(|text| text.trim_end().to_owned())),
    );
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
