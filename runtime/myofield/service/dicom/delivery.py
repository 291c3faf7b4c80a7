"""Send results to the one destination that was configured."""

import logging
import ssl
from dataclasses import dataclass
from pathlib import Path

from pydicom import dcmread, uid
from pydicom.filereader import read_file_meta_info
from pynetdicom import AE
from pynetdicom.status import code_to_category

from myofield.errors import ServerError
from myofield.read.dicom import silenced
from myofield.service.addresses import host_and_port
from myofield.service.tls import Tls

TITLE = "MYOFIELD"
"""The node's own AE title. It answers to any."""
CONNECT_TIMEOUT_S = 10
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]

logger = logging.getLogger("myofield.service")


@dataclass(frozen=True)
class Destination:
    """A storage provider, such as a PACS."""

    title: str
    host: str
    port: int
    tls: ssl.SSLContext | None = None

    @classmethod
    def parse(cls, text: str, tls: Tls | None = None) -> "Destination":
        """From AET@HOST:PORT. Raises `ServerError` for any other form."""
        title, _, address = text.rpartition("@")
        if not (0 < len(title.strip()) <= 16 and title.isascii() and title.isprintable()):
            raise ServerError(f"'{text}' is not AET@HOST:PORT, with a title of 1 to 16 characters")
        host, port = host_and_port(address, may_be_remote=True, risk="")
        return cls(title, host.strip("[]"), port, tls.context(server=False) if tls else None)

    def deliver(self, files: list[Path]) -> bool:
        """Send each file, and delete it once it is stored. Returns whether none is left.

        A kind of object that the destination declines, while it accepts others, is dropped: many
        archives take no Surface Segmentation.
        """
        kinds = {file: str(read_file_meta_info(file).MediaStorageSOPClassUID) for file in files}
        sender = AE(TITLE)
        sender.connection_timeout = CONNECT_TIMEOUT_S
        for kind in set(kinds.values()):
            sender.add_requested_context(kind, SYNTAXES)
        tls = (self.tls, self.host) if self.tls else None
        link = sender.associate(self.host, self.port, ae_title=self.title, tls_args=tls)
        if not link.is_established:
            return False
        try:
            declined = {str(context.abstract_syntax) for context in link.rejected_contexts}
            for kind in declined:
                logger.warning("declined", extra={"details": {"sop_class": kind}})
            for file, kind in kinds.items():
                with silenced():
                    if link.is_established and (
                        kind in declined
                        or _is_stored(link.send_c_store(dcmread(file)).get("Status"))
                    ):
                        file.unlink()
        finally:
            link.release()
        return not any(file.exists() for file in files)


def _is_stored(status: int | None) -> bool:
    return status is not None and code_to_category(status) in ("Success", "Warning")
