"""Ready-made tools."""

from handrail.toolbox.arithmetic import calculate, calculator
from handrail.toolbox.contacts import contacts_tool
from handrail.toolbox.dates import get_date
from handrail.toolbox.mail import email_tool
from handrail.toolbox.passages import documents_tool
from handrail.toolbox.query.tool import table_tool
from handrail.toolbox.sample_shop import SampleShop
from handrail.toolbox.smtp import SmtpServer
from handrail.toolbox.stocks import stock_tool
from handrail.toolbox.store import Store
from handrail.toolbox.tables import clients_tool, products_tool, search_tool
from handrail.toolbox.weather import weather_tool

__all__ = [
    "SampleShop",
    "SmtpServer",
    "Store",
    "calculate",
    "calculator",
    "clients_tool",
    "contacts_tool",
    "documents_tool",
    "email_tool",
    "get_date",
    "products_tool",
    "search_tool",
    "stock_tool",
    "table_tool",
    "weather_tool",
]
