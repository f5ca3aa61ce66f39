//! Verifying an export in one pass, and keeping its records for a second that need not parse them.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use super::export::ExportReader;
use super::{Anchor, Author, Folded, LogError, Projection, Record, Result, Verdict};
use crate::base::progress;

const BUFFER: usize = 1 << 16;

fn failed(cause: io::Error) -> LogError {
    LogError::Io { verb: "use", path: "a temporary file".into(), cause }
}

impl<R: BufRead + Send> ExportReader<R> {
    /// One thread parses and hashes while this one folds. `spool` gets the records, for [`next`].
    pub(crate) fn verify<A: Author>(
        mut self,
        projection: &Projection<A>,
        anchors: &[Anchor],
        spool: impl Write + Send,
    ) -> Result<(Verdict, Folded)> {
        let (id, total) = (self.preamble.log_id, self.preamble.events);
        let (from, to) = io::pipe().map_err(failed)?;
        let parse = move || {
            let mut pipe = BufWriter::with_capacity(BUFFER, to);
            let mut spool = BufWriter::with_capacity(BUFFER, spool);
            while let Some(record) = self.next_stored()? {
                let framed = [&(record.len() as u64).to_le_bytes(), &record[..]].concat();
                pipe.write_all(&framed).and_then(|()| spool.write_all(&framed)).map_err(failed)?;
            }
            pipe.flush().and_then(|()| spool.flush()).map_err(failed)
        };
        std::thread::scope(|threads| {
            let (mut parser, mut from) =
                (Some(threads.spawn(parse)), BufReader::with_capacity(BUFFER, from));
            Verdict::of_records(projection, id, anchors, &mut || match next(&mut from)? {
                Some(record) => {
                    if record.header.seq.is_multiple_of(4_096) {
                        progress::report("events checked", record.header.seq, total);
                    }
                    Ok(Some(record))
                }
                None => match parser.take().map(|it| it.join()) {
                    Some(Err(panic)) => std::panic::resume_unwind(panic),
                    Some(Ok(Err(error))) => Err(error),
                    _ => Ok(None),
                },
            })
        })
    }
}

/// The next record of a spool. Its hashes were checked on the way in.
pub fn next(spool: &mut impl BufRead) -> Result<Option<Record>> {
    if spool.fill_buf().map_err(failed)?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; 8];
    spool.read_exact(&mut length).map_err(failed)?;
    let length = u64::from_le_bytes(length);
    let mut bytes = Vec::with_capacity(BUFFER.min(length as usize));
    spool.take(length).read_to_end(&mut bytes).map_err(failed)?;
    Record::decode(&bytes).map(|it| Some(it.0)).map_err(|why| failed(io::Error::other(why)))
}
