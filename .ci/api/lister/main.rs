//! Prints the public items in a JSON file of rustdoc, one to a line.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let json = std::env::args_os().nth(1).ok_or("usage: lister FILE.json")?;
    // Blanket impls follow from the other impls, and change with the dependencies.
    print!("{}", public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?);
    Ok(())
}
