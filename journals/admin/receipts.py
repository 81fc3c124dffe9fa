"""What prunes and erasures have destroyed."""

from django.http import HttpResponse

from journals.admin.navigation import RECEIPTS
from journals.admin.pages import Page, Routes, view
from journals.admin.paging import paginate
from journals.content import receipts
from journals.models.receipt import Receipt


@view(RECEIPTS)
def receipt_list(page: Page) -> HttpResponse:
    listed = receipts.list_receipts(actor=page.actor, region=page.region, journal=page.query("journal"))
    return page.render("receipts", window=paginate(page, listed, "-id"))


@view(RECEIPTS)
def receipt_page(page: Page, pk: int) -> HttpResponse:
    receipt = receipts.find_receipt(pk, actor=page.actor)
    page.region = receipt.region
    summary, window = receipts.summary_of(receipt), paginate(page, receipt.lines.all(), "journal")
    return page.render("receipt", f"Receipt {pk}", receipt=receipt, summary=summary, window=window)


@view(RECEIPTS)
def download(page: Page, pk: int) -> HttpResponse:
    pieces = receipts.as_json(receipts.find_receipt(pk, actor=page.actor))
    headers = {"Content-Disposition": f'attachment; filename="receipt-{pk}.json"'}
    return HttpResponse(pieces, content_type="application/json", headers=headers)


PAGES: Routes = {
    Receipt: [
        ("", receipt_list, "journals_receipt_changelist"),
        ("<int:pk>/change/", receipt_page, "journals_receipt_change"),
        ("<int:pk>/download/", download, "download_receipt"),
    ],
}
