// After any change in this folder, run `baml-cli generate` from the repository's root.
//
// Every function returns `string`, which langur/llm/replies.py parses strictly: BAML's own parser would
// accept a reply that was cut off, and drop the list items that it cannot read.
generator python {
  output_type "python/pydantic"
  output_dir "../langur"
  version "0.226.3"
  default_client_mode async
}
