"""A wholesale bakery, with made-up data."""

from everyday.common import best_passages, database, matching, rows

from handrail import tool
from handrail.toolbox import calculator, search_tool, table_tool

CUSTOMERS = rows(
    "name contact phone email town owes_gbp",
    ("Copper Kettle", "Maureen Platt", "555-0131", "maureen@kettle.example", "Otley", 412.6),
    ("Harbour Hotel", "Dev Raman", "555-0164", "kitchen@harbour.example", "Whitby", 1385.0),
    ("Greenway Deli", "Sofia Marchetti", "555-0108", "sofia@greenway.example", "Ilkley", 0.0),
    ("Oakfield School", "Colin Burrows", "555-0192", "meals@oakfield.example", "Leeds", 268.4),
    ("Station Buffet", "Agnes Wojcik", "555-0147", "agnes@buffet.example", "Skipton", 97.5),
    ("Fox and Barrel", "Liam Doherty", "555-0175", "liam@foxbarrel.example", "Ripon", 530.25),
    ("Nook Coffee", "Hana Sato", "555-0126", "hana@nook.example", "Harrogate", 0.0),
)
PRODUCTS = rows(
    "name price_gbp in_stock allergens",
    ("Sourdough loaf", 3.4, 85, "wheat"),
    ("Rye loaf", 2.95, 32, "rye, wheat"),
    ("Baguette", 1.35, 140, "wheat"),
    ("Croissant", 0.85, 260, "wheat, milk, egg"),
    ("Brioche bun", 0.55, 310, "wheat, milk, egg"),
    ("Bagel", 0.7, 0, "wheat, sesame"),
    ("Focaccia", 6.2, 18, "wheat"),
    ("Carrot cake", 16.5, 9, "wheat, egg, walnuts"),
    ("Lemon tart", 14.75, 12, "wheat, milk, egg"),
    ("Scone", 0.65, 74, "wheat, milk"),
)
ORDERS = rows(
    "order_no customer product quantity total_gbp delivery_date status",
    (5101, "Harbour Hotel", "Croissant", 200, 170.0, "2026-03-02", "delivered"),
    (5102, "Copper Kettle", "Scone", 60, 39.0, "2026-03-02", "delivered"),
    (5103, "Fox and Barrel", "Brioche bun", 150, 82.5, "2026-03-03", "delivered"),
    (5104, "Greenway Deli", "Sourdough loaf", 25, 85.0, "2026-03-04", "cancelled"),
    (5105, "Oakfield School", "Baguette", 90, 121.5, "2026-03-05", "delivered"),
    (5106, "Harbour Hotel", "Lemon tart", 8, 118.0, "2026-03-06", "delivered"),
    (5107, "Nook Coffee", "Croissant", 70, 59.5, "2026-03-09", "delivered"),
    (5108, "Station Buffet", "Carrot cake", 3, 49.5, "2026-03-10", "pending"),
    (5109, "Copper Kettle", "Rye loaf", 20, 59.0, "2026-03-11", "pending"),
    (5110, "Harbour Hotel", "Sourdough loaf", 40, 136.0, "2026-03-12", "pending"),
    (5111, "Fox and Barrel", "Focaccia", 30, 186.0, "2026-03-13", "pending"),
)
TERMS = [
    "Minimum order: we do not accept orders under £35.",
    "Delivery charge: £7.50 a drop. Delivery is free on orders of £120 or more.",
    "Delivery days: the vans go out Monday to Saturday. There are no deliveries on Sunday.",
    "Cut-off time: order by 14:30 for delivery the next day.",
    "Payment: invoices are due within 21 days. Late payment adds a fee of £15.",
    "Damaged or stale goods: report them within 48 hours to get a credit note.",
    "Discounts: schools and charities get 12% off list prices.",
    "Crates: crates remain ours. A lost crate is charged at £4.50.",
]
DATABASE = database(customers=CUSTOMERS, products=PRODUCTS, orders=ORDERS)

search_customer = search_tool(
    DATABASE,
    "customers",
    name="search_customer",
    description="Find a customer's contact details and what they owe.",
    columns=list(CUSTOMERS[0]),
    search=["name", "contact"],
)
search_product = search_tool(
    DATABASE,
    "products",
    name="search_product",
    description="Find a product's unit price, stock and allergens.",
    columns=list(PRODUCTS[0]),
)
orders = table_tool(DATABASE, "orders", columns=list(ORDERS[0]))


@tool(effect="read")
def search_terms(query: str) -> list[str]:
    """Search our terms of trade (delivery, payment, discounts and so on)."""
    return best_passages(TERMS, query)


@tool(effect="write")
def place_order(customer: str, product: str, quantity: int) -> str:
    """Place a new order for a customer."""
    who = matching(CUSTOMERS, "name", customer, "customer")[0]
    what = matching(PRODUCTS, "name", product.removesuffix("s"), "product")[0]
    return f"Order 5112 placed: {quantity} x {what['name']} for {who['name']}."


@tool(effect="irreversible")
def send_email(to: str, subject: str, body: str) -> str:
    """Send an email.

    Args:
        to: The recipient's email address.
    """
    return f"Sent to {to}."


tools = [search_customer, search_product, orders, search_terms, place_order, send_email, calculator]
