"""What calamine and anydoc pass over in Office's binary formats: .xls, .doc and .ppt."""

import io

from langur.connectors.workspace.readers.archive import OLE_SIGNATURE
from langur.connectors.workspace.readers.findings import Findings
from langur.connectors.workspace.readers.legacy import doc, ppt, xls
from langur.system.extras import require


def survey(data: bytes) -> Findings:
    """Survey a file. In one of any other format, nothing is found."""
    found = Findings()
    if not data.startswith(OLE_SIGNATURE):
        return found
    with require("olefile", "documents").OleFileIO(io.BytesIO(data)) as file:
        if file.exists("WordDocument"):
            main = file.openstream("WordDocument").read()
            doc.survey(main, file.openstream("1Table" if main[11] & 2 else "0Table").read(), found)
            if any(path[0] == "ObjectPool" for path in file.listdir()):
                found.unread.add("embedded objects")
        elif file.exists("PowerPoint Document"):
            ppt.survey(file.openstream("PowerPoint Document").read(), found)
            if file.exists("Pictures") and file.get_size("Pictures"):
                found.unread.add("pictures")
        elif name := next(filter(file.exists, ("Workbook", "Book")), None):
            xls.survey(file.openstream(name).read(), found)
    return found
