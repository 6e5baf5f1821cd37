# Copies the Rust crates into the package, so that its tarball needs no checkout. Run it in this folder,
# before `R CMD build`. remotes and pak run it by themselves.
crates <- c("core", "engine", "bindings/common", "bindings/r/src/rust")
checkout <- "../.."
copy <- "src/workspace"

unlink(copy, recursive = TRUE)
for (crate in crates) {
  folder <- dirname(file.path(copy, crate))
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  stopifnot(file.copy(file.path(checkout, crate), folder, recursive = TRUE))
}
unlink(file.path(copy, "core/tests"), recursive = TRUE)
stopifnot(file.copy(file.path(checkout, c("Cargo.lock", "README.md")), copy))

manifest <- readLines(file.path(checkout, "Cargo.toml"))
manifest <- manifest[!startsWith(manifest, "default-members")]
manifest[startsWith(manifest, "members")] <- sprintf("members = [%s]", toString(dQuote(crates, FALSE)))
writeLines(manifest, file.path(copy, "Cargo.toml"))
